// Convolution, its two gradients, and the transposed convolution, which is one of them.
// Activations are channels-last: the one layout that all three of oneDNN's kernels, and weft's own,
// run fast on.
#include "weft/ops/onednn/convolution_geometry.h"
#include "weft/ops/onednn/glue.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"
#include "weft/ops/cpu/window_kernels.h"
#include "weft/ops/cpu/winograd.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft {
namespace internal {
namespace {

std::vector<int64_t> kernel_of(const Shape& weight) { return {weight.begin() + 2, weight.end()}; }

/// Checks what both directions share, and returns the number of groups.
int64_t check_operands(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  require_rank(inputs[0], 3, 5);
  require_rank(inputs[1], inputs[0].rank(), inputs[0].rank());
  const Shape weight = inputs[1].shape();
  const int64_t groups = attributes.integer("groups");
  if (groups < 1 || weight.num_elements() == 0 || weight[0] % groups != 0) {
    throw InvalidArgument("the weight ", inputs[1], " cannot form ", groups, " groups");
  }
  return groups;
}

TensorType result_type(const Types& inputs, int64_t channels_in, int64_t channels_out) {
  if (!unify(inputs[0][1], channels_in)) {
    throw InvalidArgument("the input is ", inputs[0], ", but the weight ", inputs[1], " expects ",
                          channels_in, " channels on axis 1");
  }
  if (inputs.size() > 2) require_vector(inputs[2], channels_out, "bias");
  return {DType::F32, {inputs[0][0], channels_out}};
}

Types infer_convolution(const Types& inputs, const Attributes& attributes) {
  const int64_t groups = check_operands(inputs, attributes);
  const Shape weight = inputs[1].shape();
  TensorType result = result_type(inputs, weight[1] * groups, weight[0]);
  for (const SlidingAxis& axis : slide(inputs[0].sizes, kernel_of(weight), attributes)) {
    result.sizes.push_back(axis.output);
  }
  return {result};
}

Types infer_transposed(const Types& inputs, const Attributes& attributes) {
  const int64_t groups = check_operands(inputs, attributes);
  const Shape weight = inputs[1].shape();
  TensorType result = result_type(inputs, weight[0], weight[1] * groups);
  for (const SlidingAxis& axis : slide_back(inputs[0].sizes, kernel_of(weight), attributes)) {
    result.sizes.push_back(axis.input);
  }
  return {result};
}

/// The gradient ops take the sizes of their result as their third input.
Types infer_from_sizes(const Types& inputs, const Attributes&) {
  return {{DType::F32, unpack_sizes(inputs[2])}};
}

Value input_gradient(Value g, Value weight, const Shape& input, const Attributes& attributes) {
  const Value sizes = pack_sizes(g.builder(), to_size_list(input));
  return emit("convolution_backward_data", {g, weight, sizes}, attributes);
}

Value weight_gradient(Value x, Value g, Value weight, const Attributes& attributes) {
  const Value sizes = pack_sizes(g.builder(), sizes_of(weight));
  return emit("convolution_backward_weights", {x, g, sizes}, attributes);
}

Gradients convolution_gradient(const Backward& node) {
  const Value x = node.inputs[0];
  const Value weight = node.inputs[1];
  const Value g = node.gradient();
  Gradients gradients(node.inputs.size());
  if (node.inputs.size() > 2) gradients[2] = sum(g, axes_except(g, 1));
  gradients[1] = weight_gradient(x, g, weight, node.attributes);
  gradients[0] = input_gradient(g, weight, shape_of(x), node.attributes);
  return gradients;
}

Gradients backward_data_gradient(const Backward& node) {
  const Value g = node.gradient();
  const Value weight = node.inputs[1];
  return {emit("convolution", {g, weight}, node.attributes),
          weight_gradient(g, node.inputs[0], weight, node.attributes)};
}

Values decompose_transposed(const Values& inputs, const Attributes& attributes) {
  const Shape shape = infer_transposed({inputs[0].type(), inputs[1].type()}, attributes)[0].shape();
  const Value y = input_gradient(inputs[0], inputs[1], shape, attributes);
  return {inputs.size() > 2 ? y + along_axis(inputs[2], y, 1) : y};
}

/// Asks for `weight` in the arrangement that the primitive chose.
MemoryDesc pack(Layout& weight, const dnnl::primitive_desc_base& descriptor, dnnl::query query) {
  if (!descriptor) throw Unsupported("oneDNN has no kernel for a weight of ", weight.shape);
  const MemoryDesc desc = descriptor.query_md(query, 0);
  weight = layout_of(desc, weight.shape);
  return desc;
}

Kernel prepare_convolution(KernelRequest& request) {
  for (const auto own : {prepare_pointwise_forward, prepare_winograd_forward,
                         prepare_depthwise_convolution, prepare_gathered_convolution}) {
    if (Kernel kernel = own(request); kernel.run) return kernel;
  }
  Layout& weight = request.inputs[1];
  Layout& y = request.results[0];
  const ConvolutionGeometry geometry(request.inputs[0], weight.shape, y, *request.attributes);
  const std::optional<Epilogue> epilogue = prepare_epilogue(request, 1, y.shape);
  if (!epilogue) return {};
  std::vector<Binding> bindings = epilogue->bindings;
  MemoryDesc bias;
  if (request.own_inputs() > 2) {
    bias = desc_of(request.inputs[2] = request.inputs[2].as_row_major());
    bindings.push_back(Binding::input(DNNL_ARG_BIAS, 2, bias));
  }
  const auto descriptor =
      geometry.forward(dnnl::prop_kind::forward_inference, bias, epilogue->attributes);
  if (is_missing_or_slow(descriptor) && !request.epilogue.empty()) return {};
  const MemoryDesc weights = pack(weight, descriptor, dnnl::query::weights_md);
  bindings.push_back(Binding::input(DNNL_ARG_SRC, 0, geometry.source));
  bindings.push_back(Binding::input(DNNL_ARG_WEIGHTS, 1, weights));
  bindings.push_back(Binding::result(DNNL_ARG_DST, 0, geometry.destination));
  return make_kernel(request, descriptor, std::move(bindings));
}

Kernel prepare_backward_data(KernelRequest& request) {
  if (Kernel kernel = prepare_pointwise_backward_data(request); kernel.run) return kernel;
  if (Kernel kernel = prepare_winograd_backward_data(request); kernel.run) return kernel;
  Layout& weight = request.inputs[1];
  const ConvolutionGeometry geometry(request.results[0], weight.shape, request.inputs[0],
                                     *request.attributes);
  const auto descriptor = geometry.backward_data();
  const MemoryDesc weights = pack(weight, descriptor, dnnl::query::weights_md);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_DIFF_DST, 0, geometry.destination),
                      Binding::input(DNNL_ARG_WEIGHTS, 1, weights),
                      Binding::result(DNNL_ARG_DIFF_SRC, 0, geometry.source)});
}

Kernel prepare_backward_weights(KernelRequest& request) {
  if (Kernel kernel = prepare_pointwise_backward_weights(request); kernel.run) return kernel;
  if (Kernel kernel = prepare_winograd_backward_weights(request); kernel.run) return kernel;
  Layout& weight = request.results[0];
  const ConvolutionGeometry geometry(request.inputs[0], weight.shape, request.inputs[1],
                                     *request.attributes);
  const auto descriptor = geometry.backward_weights();
  const MemoryDesc weights = pack(weight, descriptor, dnnl::query::diff_weights_md);
  return make_kernel(request, descriptor,
                     {Binding::input(DNNL_ARG_SRC, 0, geometry.source),
                      Binding::input(DNNL_ARG_DIFF_DST, 1, geometry.destination),
                      Binding::result(DNNL_ARG_DIFF_WEIGHTS, 0, weights)});
}

Value emit_convolution(std::string_view op, Value x, Value weight, std::optional<Value> bias,
                       Attributes attributes, int64_t groups) {
  attributes.set("groups", groups);
  Values inputs = {x, weight};
  if (bias) inputs.push_back(*bias);
  return emit(op, inputs, std::move(attributes));
}

}  // namespace

std::vector<Op> convolution_ops() {
  return {
      {.name = "convolution",
       .inputs = {2, 3},
       .infer = infer_convolution,
       .gradient = convolution_gradient,
       .prepare = prepare_convolution,
       .takes_epilogue = fits_post_ops,
       .channel_axes = [](const Types&, const Attributes&) { return ChannelAxes{1, 0}; }},
      {.name = "convolution_transposed",
       .inputs = {2, 3},
       .infer = infer_transposed,
       .decompose = decompose_transposed},
      {.name = "convolution_backward_data",
       .inputs = {3},
       .infer = infer_from_sizes,
       .gradient = backward_data_gradient,
       .prepare = prepare_backward_data,
       .compiler_only = true},
      {.name = "convolution_backward_weights",
       .inputs = {3},
       .infer = infer_from_sizes,
       .prepare = prepare_backward_weights,
       .compiler_only = true},
  };
}

}  // namespace internal

Value convolve(Value x, Value weight, std::optional<Value> bias, const Window& window,
               int64_t groups) {
  return internal::emit_convolution("convolution", x, weight, bias,
                                    internal::window_attributes(window, x), groups);
}

Value convolve_transposed(Value x, Value weight, std::optional<Value> bias, const Window& window,
                          int64_t groups, const Extent& output_padding) {
  Attributes attributes = internal::window_attributes(window, x);
  attributes.set("output_padding", output_padding.expand(x.rank() - 2, "output_padding", 0));
  return internal::emit_convolution("convolution_transposed", x, weight, bias, attributes, groups);
}

}  // namespace weft
