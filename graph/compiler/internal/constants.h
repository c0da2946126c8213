// Computing with constants while a plan is made.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "weft/ops/internal/op.h"

namespace weft::internal {

/// Runs one op now. A view's result shares its input's memory. Empty if the op has no kernel.
std::optional<std::vector<Tensor>> evaluate(const Op& op, const std::vector<Tensor>& inputs,
                                            const Attributes& attributes);

/// Constants in the layouts that kernels ask for. Plans that ask for the same one share it, and it
/// is freed with the last of them. One thread at a time.
class ConstantCache {
 public:
  /// The elements of `constant` in `layout`.
  std::shared_ptr<const void> arranged(const Tensor& constant, const Layout& layout);

 private:
  struct Entry {
    /// Held so that its address cannot come to mean another constant.
    Tensor source;
    Layout layout;
    Tensor bytes;
  };

  std::multimap<const void*, std::weak_ptr<const Entry>> entries_;
};

}  // namespace weft::internal
