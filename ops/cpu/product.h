// The kernels that run on weft's own matrix product. Each returns an empty one to decline.
#pragma once

#include "weft/ops/cpu/loops/gemm.h"
#include "weft/ops/cpu/tasks.h"

namespace weft::internal {

Kernel prepare_own_matmul(KernelRequest& request, bool transposes_right);

// A convolution with a window of one cell, which visits every cell, and its two gradients.
Kernel prepare_pointwise_forward(KernelRequest& request);
Kernel prepare_pointwise_backward_data(KernelRequest& request);
Kernel prepare_pointwise_backward_weights(KernelRequest& request);

/// The steps of the last two axes. It first asks for the operand in row-major order, if neither of
/// them is contiguous.
Matrix matrix_steps(Layout& operand);

/// Where each matrix of `operand` starts, in floats, once its leading axes are broadcast to
/// `batch`.
std::vector<int64_t> matrix_offsets(const Layout& operand, const Shape& batch);

/// The layout of a weight in panels. Its elements form `count` matrices of [depth, columns], or
/// with `transposed` of [columns, depth]. Each takes `packed_floats`.
Layout in_panels(const Layout& weight, int64_t count, int64_t depth, int64_t columns,
                 bool transposed);
/// A copy of what `pack_panels` was given, as [columns, depth].
Tensor columns_of_panels(const float* panels, int64_t depth, int64_t columns);

}  // namespace weft::internal
