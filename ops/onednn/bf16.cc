// oneDNN's convolutions and matrix product on bf16 operands.
#include <algorithm>
#include <numeric>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/onednn/convolution_geometry.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

MemoryDesc describe_plain(const Layout& layout) {
  const MemoryDesc wide = desc_of(layout);
  return {wide.get_dims(), data_type(layout), wide.get_strides()};
}

/// Binds the third input, if there is one, as a bias with `rank` axes.
MemoryDesc bind_bias(KernelRequest& request, int rank, std::vector<Binding>& bindings) {
  if (request.own_inputs() < 3) return {};
  Layout& bias = request.inputs[2];
  bias = bias.as_row_major();
  const Shape shape = Shape(AxisVector::filled(rank, 1)).with_size(-1, bias.shape[0]);
  bindings.push_back(Binding::input(DNNL_ARG_BIAS, 2, desc_of(*bias.reshaped(shape))));
  return bindings.back().desc;
}

MemoryDesc swap_last_axes(const MemoryDesc& desc) {
  std::vector<int> order(desc.get_ndims());
  std::iota(order.begin(), order.end(), 0);
  std::iter_swap(order.end() - 2, order.end() - 1);
  return desc.permute_axes(order);
}

/// Describes a stack of matrices under `shape`, asking for it in row-major order unless it is that
/// already, or the transpose of that.
MemoryDesc arrange_matrices(Layout& operand, const Shape& shape) {
  if (operand != operand.with_innermost(-2) || !operand.reshaped(shape))
    operand = operand.as_row_major();
  return describe_plain(*operand.reshaped(shape));
}

}  // namespace

Kernel onednn::prepare_bf16_convolution(KernelRequest& request) {
  Layout& weight = request.inputs[1];
  Layout& y = request.results[0];
  const ConvolutionGeometry geometry(request.inputs[0], weight.shape, y, *request.attributes,
                                     DataType::bf16);
  std::optional<Epilogue> epilogue = prepare_epilogue(request, 1, y.shape);
  if (!epilogue) return {};
  std::vector<Binding>& bindings = epilogue->bindings;
  const auto descriptor = geometry.forward(dnnl::prop_kind::forward_inference,
                                           bind_bias(request, 1, bindings), epilogue->attributes);
  if (is_missing_or_slow(descriptor)) return {};
  weight = layout_of(descriptor.weights_desc(), weight.shape);
  bindings.push_back(Binding::input(DNNL_ARG_SRC, 0, geometry.source));
  bindings.push_back(Binding::input(DNNL_ARG_WEIGHTS, 1, descriptor.weights_desc()));
  bindings.push_back(Binding::result(DNNL_ARG_DST, 0, geometry.destination));
  return make_kernel(request, descriptor, std::move(bindings));
}

Kernel onednn::prepare_bf16_convolution_backward_data(KernelRequest& request) {
  Layout& weight = request.inputs[1];
  const ConvolutionGeometry geometry(request.results[0], weight.shape, request.inputs[0],
                                     *request.attributes, DataType::bf16);
  const auto descriptor = geometry.backward_data();
  if (is_missing_or_slow(descriptor)) return {};
  weight = layout_of(descriptor.weights_desc(), weight.shape);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_DIFF_DST, 0, geometry.destination),
                      Binding::input(DNNL_ARG_WEIGHTS, 1, descriptor.weights_desc()),
                      Binding::result(DNNL_ARG_DIFF_SRC, 0, geometry.source)});
}

Kernel onednn::prepare_bf16_convolution_backward_weights(KernelRequest& request) {
  Layout& weight = request.results[0];
  const ConvolutionGeometry geometry(request.inputs[0], weight.shape, request.inputs[1],
                                     *request.attributes, DataType::bf16);
  const auto descriptor = geometry.backward_weights();
  if (is_missing_or_slow(descriptor)) return {};
  weight = layout_of(descriptor.diff_weights_desc(), weight.shape);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_SRC, 0, geometry.source),
                      Binding::input(DNNL_ARG_DIFF_DST, 1, geometry.destination),
                      Binding::result(DNNL_ARG_DIFF_WEIGHTS, 0, descriptor.diff_weights_desc())});
}

Kernel onednn::prepare_bf16_matmul(KernelRequest& request) {
  Layout& left = request.inputs[0];
  Layout& right = request.inputs[1];
  if (left.shape[-1] == 0) return {};
  const bool is_flat = right.shape.rank() == 2;
  const int rank = is_flat ? 2 : request.results[0].shape.rank();
  const auto seen = [&](const Shape& shape) {
    if (is_flat) return Shape{shape.num_elements() / shape[-1], shape[-1]};
    AxisVector sizes = shape.sizes();
    while (std::ssize(sizes) < rank) sizes.insert(0, 1);
    return Shape(sizes);
  };
  const Shape shape = seen(request.results[0].shape);
  std::optional<Epilogue> epilogue = prepare_epilogue(request, -1, shape);
  if (!epilogue) return {};
  std::vector<Binding>& bindings = epilogue->bindings;

  const bool transposed = is_set(*request.attributes, "transpose_right");
  const auto oriented = [&](const MemoryDesc& desc) {
    return transposed ? swap_last_axes(desc) : desc;
  };
  const MemoryDesc source = arrange_matrices(left, seen(left.shape));
  const MemoryDesc weights = is_flat ? MemoryDesc({left.shape[-1], shape[-1]}, DataType::bf16,
                                                  dnnl::memory::format_tag::any)
                                     : oriented(arrange_matrices(right, seen(right.shape)));
  const MemoryDesc result = desc_of(Layout::row_major(DType::F32, shape));
  const dnnl::matmul::primitive_desc descriptor(engine(), source, weights,
                                                bind_bias(request, rank, bindings), result,
                                                epilogue->attributes, true);
  if (is_missing_or_slow(descriptor)) return {};
  if (is_flat) right = layout_of(oriented(descriptor.weights_desc()), right.shape);
  bindings.push_back(Binding::input(DNNL_ARG_SRC, 0, source));
  bindings.push_back(Binding::input(DNNL_ARG_WEIGHTS, 1, descriptor.weights_desc()));
  bindings.push_back(Binding::result(DNNL_ARG_DST, 0, result));
  return make_kernel(request, descriptor, std::move(bindings));
}

}  // namespace weft::internal
