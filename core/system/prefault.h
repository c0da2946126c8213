// Getting fresh pages from the system takes longer than filling them from a cached file.
#pragma once

#include <span>
#include <thread>

#include "weft/core/tensor.h"

namespace weft::internal {

/// While it lives, another thread has the pages of these tensors made ready, from the last to the
/// first, so that it meets a reader that fills them in order. It changes no element. For a small
/// model, or if weft is to use one thread, it does nothing.
class Prefault {
 public:
  explicit Prefault(std::span<const Tensor> tensors);

 private:
  std::jthread helper_;
};

}  // namespace weft::internal
