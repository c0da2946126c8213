#include "weft/ops/select.h"

#include "weft/ops/cpu/copy.h"
#include "weft/ops/cpu/loops/plain_product.h"
#include "weft/ops/cpu/packing.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/cpu/window_kernels.h"
#include "weft/ops/cpu/winograd.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

using Prepare = Kernel (*)(KernelRequest&);

/// The kernel of the first that does not decline.
Kernel first_of(std::initializer_list<Prepare> candidates, KernelRequest& request) {
  for (const Prepare prepare : candidates) {
    if (Kernel kernel = prepare(request); kernel.run) return kernel;
  }
  return {};
}

Kernel prepare_plain_matmul(KernelRequest& request, bool transposes_right) {
  if (!request.epilogue.empty()) return {};
  request.require_row_major();
  Layout& right = request.inputs[1];
  PlainProduct product{right.dtype, request.inputs[0].shape, right.shape, request.results[0].shape};
  if (transposes_right) {
    product.right = right.shape.with_size(-1, right.shape[-2]).with_size(-2, right.shape[-1]);
    right = right.with_innermost(-2);
  }
  return {"weft:matmul", [product](const KernelArguments& arguments) {
            product.run(arguments.inputs[0], arguments.inputs[1], arguments.results[0]);
          }};
}

Tensor multiply_in(DType dtype, const Tensor& left, const Tensor& right, const Shape& shape) {
  Tensor result = Tensor::uninitialized(dtype, shape);
  const PlainProduct product{dtype, left.shape(), right.shape(), shape};
  product.run(left.cast(dtype).contiguous().data(), right.cast(dtype).contiguous().data(),
              result.mutable_data());
  return result;
}

}  // namespace

Kernel select_convolution(KernelRequest& request) {
  return first_of(
      {prepare_pointwise_forward, prepare_winograd_forward, prepare_depthwise_convolution,
       prepare_gathered_convolution, onednn::prepare_convolution},
      request);
}

Kernel select_convolution_backward_data(KernelRequest& request) {
  return first_of({prepare_pointwise_backward_data, prepare_winograd_backward_data,
                   onednn::prepare_convolution_backward_data},
                  request);
}

Kernel select_convolution_backward_weights(KernelRequest& request) {
  return first_of({prepare_pointwise_backward_weights, prepare_winograd_backward_weights,
                   onednn::prepare_convolution_backward_weights},
                  request);
}

Kernel select_matmul(KernelRequest& request, bool transposes_right) {
  // oneDNN would leave the result of an empty sum unwritten.
  if (request.inputs[0].shape[-1] == 0) return {};
  if (request.inputs[0].dtype != DType::F32) return prepare_plain_matmul(request, transposes_right);
  return request.allows_own_products ? prepare_own_matmul(request, transposes_right)
                                     : onednn::prepare_matmul(request, transposes_right);
}

bool fits_either_kernel(std::span<const PostOp::Kind> kinds) {
  return onednn::fits_post_ops(kinds);
}

Kernel prepare_reorder(KernelRequest& request) {
  const Layout& from = request.inputs[0];
  const Layout& to = request.results[0];
  if (from.packing || to.packing)
    return first_of({prepare_own_packing, onednn::prepare_packing}, request);
  return {"weft:copy", [copy = StridedCopy(from, to)](const KernelArguments& arguments) {
            copy.run(arguments.inputs[0], arguments.results[0]);
          }};
}

Tensor multiply_now(const Tensor& left, const Tensor& right, const Shape& shape) {
  if (left.num_elements() == 0 || right.num_elements() == 0)
    return Tensor::zeros(left.dtype(), shape);
  if (left.dtype() == DType::F64) return multiply_in(DType::F64, left, right, shape);
  // These narrow to the bits that any other integer would have.
  if (!is_floating(left.dtype())) return multiply_in(DType::I64, left, right, shape);
  return onednn::multiply(left.cast(DType::F32), right.cast(DType::F32), shape);
}

}  // namespace weft::internal
