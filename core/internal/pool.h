// Pool: memory for many tensors that are made together and live long, as a model's weights do.
#pragma once

#include "weft/core/tensor.h"

namespace weft::internal {

/// Puts tensors of middling size side by side in huge pages, which are several times cheaper to
/// touch first than small ones. A chunk is freed with the last of its tensors. One thread at a
/// time.
class Pool {
 public:
  /// Like `Tensor::uninitialized`.
  Tensor take(DType dtype, const Shape& shape);

 private:
  Tensor chunk_;
  int64_t used_bytes_ = 0;
  int64_t asked_bytes_ = 0;
};

}  // namespace weft::internal
