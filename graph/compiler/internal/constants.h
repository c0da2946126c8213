// ConstantCache: the constants of plans.
#pragma once

#include <map>
#include <memory>

#include "weft/ops/internal/evaluate.h"

namespace weft::internal {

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
