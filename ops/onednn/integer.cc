// oneDNN's products and convolutions of bytes.
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/steps.h"
#include "weft/ops/onednn/convolution_geometry.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

/// Leaves whole numbers of steps, without the zero point, which would change how halves round.
void append_rounding(dnnl::post_ops& ops, const Steps& steps) {
  using enum dnnl::algorithm;
  ops.append_eltwise(eltwise_linear, 1 / steps.scale, 0);
  ops.append_eltwise(eltwise_round, 0, 0);
  ops.append_eltwise(eltwise_clip, steps.low - steps.zero, steps.high - steps.zero);
}

/// `result` describes the first result as the primitive sees it.
void append_requantising(KernelRequest& request, const MemoryDesc& result, Epilogue& epilogue) {
  using enum dnnl::algorithm;
  const Attributes& attributes = *request.attributes;
  const std::optional<Steps> last = Steps::find(attributes, "last");
  if (!last) return;
  dnnl::post_ops ops;
  if (attributes.contains("activation"))
    append_activation(ops, static_cast<PostOp::Kind>(attributes.integer("activation")));
  if (const std::optional<Steps> residual = Steps::find(attributes, "residual")) {
    const std::optional<Steps> first = Steps::find(attributes, "first");
    if (first) append_rounding(ops, *first);
    ops.append_eltwise(eltwise_linear, first.value_or(Steps()).scale / residual->scale,
                       -residual->zero);
    request.inputs[kResidual] = request.results[0];
    epilogue.bindings.push_back(Binding::input(
        DNNL_ARG_ATTR_MULTIPLE_POST_OP(ops.len()) | DNNL_ARG_SRC_1, kResidual, result));
    ops.append_binary(binary_add, result);
    append_rounding(ops, {last->scale / residual->scale, last->zero, last->low, last->high});
  } else {
    append_rounding(ops, *last);
  }
  if (last->zero != 0) ops.append_eltwise(eltwise_linear, 1, last->zero);
  epilogue.attributes.set_post_ops(ops);
}

/// The scales, the zero point and all that follows the sums. Each of the weight's first axes that
/// `weight_mask` names has scales of its own.
std::optional<Epilogue> prepare_scaling(KernelRequest& request, const MemoryDesc& result,
                                        int64_t channel_axis, int weight_mask) {
  std::optional<Epilogue> epilogue =
      prepare_epilogue(request, channel_axis, Shape(result.get_dims()));
  if (!epilogue) return std::nullopt;
  append_requantising(request, result, *epilogue);
  const auto bind = [&](int argument, size_t input) {
    request.inputs[input] = request.inputs[input].as_row_major();
    epilogue->bindings.push_back(Binding::input(argument, input, desc_of(request.inputs[input])));
  };
  epilogue->attributes.set_scales_mask(DNNL_ARG_SRC, 0);
  bind(DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC, kInputScale);
  epilogue->attributes.set_scales_mask(DNNL_ARG_WEIGHTS, weight_mask);
  bind(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, kScales);
  if (const Tensor* zero = request.constants[kInputZero];
      zero == nullptr || zero->item<int32_t>() != 0) {
    epilogue->attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    bind(DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, kInputZero);
  }
  request.inputs[kBias] = request.inputs[kBias].as_row_major();
  return epilogue;
}

Kernel make_integer_kernel(KernelRequest& request, const dnnl::primitive_desc_base& descriptor,
                           std::vector<Binding> bindings, const MemoryDesc& bias) {
  bindings.push_back(Binding::input(DNNL_ARG_SRC, kInput, descriptor.src_desc(0)));
  bindings.push_back(Binding::input(DNNL_ARG_WEIGHTS, kWeight, descriptor.weights_desc(0)));
  bindings.push_back(Binding::input(DNNL_ARG_BIAS, kBias, bias));
  bindings.push_back(Binding::result(DNNL_ARG_DST, 0, descriptor.dst_desc(0)));
  return make_kernel(request, descriptor, std::move(bindings));
}

}  // namespace

Kernel onednn::prepare_integer_convolution(KernelRequest& request) {
  Layout& weight = request.inputs[kWeight];
  const ConvolutionGeometry geometry(request.inputs[kInput], weight.shape, request.results[0],
                                     *request.attributes, DataType::u8);
  const std::optional<Epilogue> epilogue = prepare_scaling(
      request, geometry.destination, 1, request.attributes->integer("groups") > 1 ? 3 : 1);
  if (!epilogue) return {};
  const MemoryDesc bias = desc_of(request.inputs[kBias]);
  const auto descriptor =
      geometry.forward(dnnl::prop_kind::forward_inference, bias, epilogue->attributes);
  if (is_missing_or_slow(descriptor)) return {};
  weight = weight.as_row_major();
  weight.packing = packing_of(descriptor.weights_desc());
  return make_integer_kernel(request, descriptor, epilogue->bindings, bias);
}

Kernel onednn::prepare_integer_product(KernelRequest& request) {
  const auto as_rows = [](Layout& layout) {
    layout = layout.as_row_major();
    return desc_of(Layout::row_major(layout.dtype, as_matrix(layout.shape)));
  };
  const MemoryDesc source = as_rows(request.inputs[kInput]);
  const MemoryDesc result = as_rows(request.results[0]);
  const std::optional<Epilogue> epilogue = prepare_scaling(request, result, -1, 2);
  if (!epilogue) return {};
  Layout& weight = request.inputs[kWeight];
  const MemoryDesc bias = desc_of(Layout::row_major(DType::F32, {1, weight.shape[0]}));
  const dnnl::matmul::primitive_desc descriptor(
      engine(), source,
      {{weight.shape[1], weight.shape[0]}, DataType::s8, dnnl::memory::format_tag::any}, bias,
      result, epilogue->attributes, true);
  if (is_missing_or_slow(descriptor)) return {};
  weight = weight.as_row_major();
  weight.packing = packing_of(descriptor.weights_desc(), true);
  return make_integer_kernel(request, descriptor, epilogue->bindings, bias);
}

}  // namespace weft::internal
