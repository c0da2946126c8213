// The kernels that run on oneDNN's primitives, for callers that do not include oneDNN.
//
// Each `prepare` takes the request of the op of that name, and returns an empty kernel to decline.
#pragma once

#include <span>

#include "weft/ops/ir/kernel.h"

namespace weft::internal::onednn {

Kernel prepare_matmul(KernelRequest& request, bool transposes_right);

// These decline where oneDNN has no fast kernel.
Kernel prepare_convolution(KernelRequest& request);
Kernel prepare_convolution_backward_data(KernelRequest& request);
Kernel prepare_convolution_backward_weights(KernelRequest& request);
Kernel prepare_bf16_convolution(KernelRequest& request);
Kernel prepare_bf16_convolution_backward_data(KernelRequest& request);
Kernel prepare_bf16_convolution_backward_weights(KernelRequest& request);
Kernel prepare_bf16_matmul(KernelRequest& request);
Kernel prepare_integer_product(KernelRequest& request);
Kernel prepare_integer_convolution(KernelRequest& request);
Kernel prepare_add(KernelRequest& request);
Kernel prepare_subtract(KernelRequest& request);
Kernel prepare_multiply(KernelRequest& request);
Kernel prepare_batch_norm(KernelRequest& request);
Kernel prepare_batch_norm_backward(KernelRequest& request);
Kernel prepare_layer_norm(KernelRequest& request);
Kernel prepare_layer_norm_backward(KernelRequest& request);
Kernel prepare_pool(KernelRequest& request);
Kernel prepare_pool_backward(KernelRequest& request);
/// For both directions.
Kernel prepare_softmax(KernelRequest& request);

Kernel prepare_recurrence(KernelRequest& request);
Kernel prepare_recurrence_backward(KernelRequest& request);

/// `prepare_reorder`, where one side has a packing of oneDNN's.
Kernel prepare_packing(KernelRequest& request);

/// Whether a primitive can run these after its own work.
inline bool fits_post_ops(std::span<const PostOp::Kind> kinds) { return kinds.size() <= 8; }

/// The product of two stacks of f32 matrices, computed at once. Both have the rank of `shape`.
Tensor multiply(const Tensor& left, const Tensor& right, const Shape& shape);

}  // namespace weft::internal::onednn
