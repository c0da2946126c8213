// The work that either oneDNN or weft's own kernels can do. Each of these chooses one.
#pragma once

#include <span>

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

Kernel select_convolution(KernelRequest& request);
Kernel select_convolution_backward_data(KernelRequest& request);
Kernel select_convolution_backward_weights(KernelRequest& request);
Kernel select_matmul(KernelRequest& request, bool transposes_right);

/// The `takes_epilogue` of a convolution or a product, which must suit both kinds of kernel.
bool fits_either_kernel(std::span<const PostOp::Kind> kinds);

/// The product of two stacks of matrices, computed at once. Both have the rank of `shape`. The
/// result may be of a wider type.
Tensor multiply_now(const Tensor& left, const Tensor& right, const Shape& shape);

}  // namespace weft::internal
