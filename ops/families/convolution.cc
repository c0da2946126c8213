// Convolution, its two gradients, and the transposed convolution, which is one of them.
// Activations are channels-last: the one layout that all three of oneDNN's kernels, and weft's own,
// run fast on.
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/ops/select.h"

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

Gradients backward_weights_gradient(const Backward& node) {
  const Value x = node.inputs[0];
  return {input_gradient(node.inputs[1], node.gradient(), shape_of(x), node.attributes),
          emit("convolution", {x, node.gradient()}, node.attributes)};
}

Values decompose_transposed(const Values& inputs, const Attributes& attributes) {
  const Shape shape = infer_transposed({inputs[0].type(), inputs[1].type()}, attributes)[0].shape();
  const Value y = input_gradient(inputs[0], inputs[1], shape, attributes);
  return {inputs.size() > 2 ? y + along_axis(inputs[2], y, 1) : y};
}

Value emit_convolution(std::string_view op, Value x, Value weight, std::optional<Value> bias,
                       Attributes attributes, int64_t groups) {
  attributes.set("groups", groups);
  Values inputs = {x, weight};
  if (bias) inputs.push_back(*bias);
  return emit(op, inputs, attributes);
}

}  // namespace

std::vector<Op> convolution_ops() {
  return {
      {.name = "convolution",
       .inputs = {2, 3},
       .infer = infer_convolution,
       .gradient = convolution_gradient,
       .prepare = select_convolution,
       .takes_epilogue = fits_either_kernel,
       .channel_axes = [](const Types&, const Attributes&) { return ChannelAxes{1, 0}; }},
      {.name = "convolution_transposed",
       .inputs = {2, 3},
       .infer = infer_transposed,
       .decompose = decompose_transposed},
      {.name = "convolution_backward_data",
       .inputs = {3},
       .infer = infer_from_sizes,
       .gradient = backward_data_gradient,
       .prepare = select_convolution_backward_data,
       .compiler_only = true},
      {.name = "convolution_backward_weights",
       .inputs = {3},
       .infer = infer_from_sizes,
       .gradient = backward_weights_gradient,
       .prepare = select_convolution_backward_weights,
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
