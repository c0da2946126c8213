// oneDNN's sum, difference and product of two tensors.
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

/// For operands of one shape. oneDNN broadcasts slowly, or only its second operand.
Kernel prepare_binary(KernelRequest& request, dnnl::algorithm algorithm) {
  Layout& result = request.results[0];
  const Layout& left = request.inputs[0];
  if (result.dtype != DType::F32 || result.shape.rank() < 2 || left.shape != result.shape ||
      request.inputs[1].shape != result.shape || left.is_broadcast() ||
      request.inputs[1].is_broadcast()) {
    return {};
  }
  result = Layout::ordered(DType::F32, result.shape, left.order());
  request.inputs = {result, result};
  const MemoryDesc flat = desc_of(Layout::row_major(DType::F32, {result.shape.num_elements()}));
  const dnnl::binary::primitive_desc descriptor(engine(), algorithm, flat, flat, flat,
                                                primitive_attributes(), true);
  if (is_missing_or_slow(descriptor)) return {};
  return make_kernel(
      request, descriptor,
      {Binding::input(DNNL_ARG_SRC_0, 0, flat), Binding::input(DNNL_ARG_SRC_1, 1, flat),
       Binding::result(DNNL_ARG_DST, 0, flat)});
}

}  // namespace

Kernel onednn::prepare_add(KernelRequest& request) {
  return prepare_binary(request, dnnl::algorithm::binary_add);
}

Kernel onednn::prepare_subtract(KernelRequest& request) {
  return prepare_binary(request, dnnl::algorithm::binary_sub);
}

Kernel onednn::prepare_multiply(KernelRequest& request) {
  return prepare_binary(request, dnnl::algorithm::binary_mul);
}

}  // namespace weft::internal
