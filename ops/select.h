// The work that either oneDNN or weft's own kernels can do. Each of these chooses one.
#pragma once

#include <functional>
#include <span>

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

/// Whether weft's own kernels come first. Throws InvalidArgument for a wrong WEFT_KERNELS.
bool prefers_own(Kernels kernels);

Kernel select_convolution(KernelRequest& request);
Kernel select_convolution_backward_data(KernelRequest& request);
Kernel select_convolution_backward_weights(KernelRequest& request);
Kernel select_matmul(KernelRequest& request, bool transposes_right);

/// Both are exact on every CPU.
Kernel select_integer_product(KernelRequest& request);
Kernel select_integer_convolution(KernelRequest& request);

/// oneDNN has none, so without weft's own these decline, and attention is computed in its parts.
Kernel select_attention(KernelRequest& request);
Kernel select_attention_backward(KernelRequest& request);

/// The work whose own kernel lies with its family of ops.
enum class Work : uint8_t {
  Add,
  Subtract,
  Multiply,
  BatchNorm,
  BatchNormBackward,
  LayerNorm,
  LayerNormBackward,
  Pool,
  PoolBackward,
  Softmax,
};
using PrepareKernel = std::function<Kernel(KernelRequest&)>;
/// An op's `prepare`, which takes `own` where that comes first or oneDNN has nothing right and
/// fast.
PrepareKernel selecting(Work work, PrepareKernel own);

/// The `takes_epilogue` of a convolution or a product, which must suit both kinds of kernel.
bool fits_either_kernel(std::span<const PostOp::Kind> kinds);

/// The product of two stacks of matrices, computed at once. Both have the rank of `shape`. The
/// result may be of a wider type.
Tensor multiply_now(const Tensor& left, const Tensor& right, const Shape& shape);

}  // namespace weft::internal
