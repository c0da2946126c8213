// ops/families/image_fusions.cc describes the ops that these rules make.
#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {
namespace {

/// A convolution of a non-empty image, with one or two spatial axes, by a weight that is fixed.
std::optional<Made> as_fixed_convolution(std::optional<Made> node) {
  if (!node || node->op->name != "convolution") return std::nullopt;
  const Value x = node->inputs[0];
  const bool is_fixed = constant_of(node->inputs[1]) || made_by(node->inputs[1], "deferred");
  return is_fixed && x.rank() <= 4 && shape_of(x).num_elements() > 0 ? node : std::nullopt;
}

std::optional<Made> as_pointwise(std::optional<Made> node) {
  node = as_fixed_convolution(std::move(node));
  if (!node) return std::nullopt;
  const Shape x = shape_of(node->inputs[0]);
  const Shape weight = shape_of(node->inputs[1]);
  const auto is_plain = [](const SlidingAxis& axis) {
    return axis.stride == 1 && axis.before == 0 && axis.after == 0;
  };
  return weight[1] == x[1] && weight.num_elements() == weight[0] * x[1] &&
                 std::ranges::all_of(slide(to_sizes(x), {1}, node->attributes), is_plain)
             ? node
             : std::nullopt;
}

Value bias_of(const Made& convolution) {
  if (convolution.inputs.size() > 2) return convolution.inputs[2];
  const Value weight = convolution.inputs[1];
  return weight.builder().constant(Tensor::zeros(DType::F32, {weight.fixed_size(0)}));
}

/// The result of `op` as something of its shape and a constant vector along one axis.
struct WithVector {
  Value operand;
  Tensor vector;
};

std::optional<WithVector> as_with_vector(Value value, const std::optional<Made>& node, int axis) {
  for (size_t side = 0; node && side < 2; ++side) {
    const Tensor* vector = constant_of(node->inputs[1 - side]);
    if (vector != nullptr && runs_along(node->inputs[1 - side], value, axis) &&
        node->inputs[side].type().sizes == value.type().sizes)
      return WithVector{node->inputs[side], vector->reshape({vector->num_elements()})};
  }
  return std::nullopt;
}

std::optional<Value> fuse_rectified(Value value, const Reads& reads) {
  const std::optional<Made> convolution = as_pointwise(made_by(value));
  const auto relu = convolution ? reads.only(convolution->inputs[0], "relu") : std::nullopt;
  if (!relu) return std::nullopt;
  const auto shift = as_with_vector(relu->inputs[0], reads.only(relu->inputs[0], "add"), 1);
  if (!shift) return std::nullopt;
  const auto scale = as_with_vector(shift->operand, reads.only(shift->operand, "multiply"), 1);
  if (!scale) return std::nullopt;
  FunctionBuilder& builder = value.builder();
  return emit("rectified_convolution",
              {scale->operand, convolution->inputs[1], bias_of(*convolution),
               builder.constant(scale->vector), builder.constant(shift->vector)});
}

/// A node, and the activation after it as a PostOp::Kind or -1. Nothing else reads either.
struct Activated {
  Activated(Value value, const Reads& reads) : node(reads.only(value)) {
    if (!node || !node->op->post_op || node->inputs.size() != 1) return;
    activation = static_cast<int64_t>(*node->op->post_op);
    node = reads.only(node->inputs[0]);
  }

  std::optional<Made> node;
  int64_t activation = -1;
};

std::optional<Value> fuse_inverted_residual(Value value, const Reads& reads) {
  // A smaller image stays in the cache anyway, and its threads had better share the weights.
  constexpr int64_t kLeastElements = 64 * 1024;
  constexpr int64_t kLeastCells = 14 * 14;
  const std::optional<Made> narrowing = as_pointwise(made_by(value));
  if (!narrowing) return std::nullopt;
  const Activated filtered(narrowing->inputs[0], reads);
  const std::optional<Made> filtering = as_fixed_convolution(filtered.node);
  if (!filtering) return std::nullopt;
  const Shape wide = shape_of(filtering->inputs[0]);
  const Shape filters = shape_of(filtering->inputs[1]);
  const Activated widened(filtering->inputs[0], reads);
  const std::optional<Made> widening = as_pointwise(widened.node);
  if (!widening || wide.rank() != 4 || filters[0] != wide[1] || filters[1] != 1 ||
      wide.num_elements() < kLeastElements || wide[2] * wide[3] < kLeastCells)
    return std::nullopt;
  Attributes attributes = filtering->attributes;
  attributes.set("after_widening", widened.activation);
  attributes.set("after_filtering", filtered.activation);
  Values inputs = {widening->inputs[0]};
  for (const Made* layer : {&*narrowing, &*widening, &*filtering})
    inputs.insert(inputs.end(), {layer->inputs[1], bias_of(*layer)});
  return emit("inverted_residual", inputs, attributes);
}

/// Cells picked along a spatial axis and weighted, as interpolation does, are a blend of one tap.
std::optional<Value> start_blend(Value value, const Reads& reads) {
  const std::optional<Made> product = made_by(value, "multiply");
  for (int axis = 2; product && axis < value.rank(); ++axis) {
    const std::optional<WithVector> weighted = as_with_vector(value, product, axis);
    const auto take = weighted ? reads.only(weighted->operand, "take") : std::nullopt;
    const Tensor* positions = take ? constant_of(take->inputs[1]) : nullptr;
    if (positions == nullptr || positions->rank() != 1 || shape_of(value).num_elements() == 0 ||
        axis_attribute(take->attributes, value.rank()) != axis)
      continue;
    const auto [least, most] = std::ranges::minmax(positions->to_vector<int64_t>());
    if (least < 0 || most >= take->inputs[0].fixed_size(axis)) continue;
    const Shape table = {1, positions->num_elements()};
    FunctionBuilder& builder = value.builder();
    return emit("blend",
                {take->inputs[0], builder.constant(positions->reshape(table)),
                 builder.constant(weighted->vector.reshape(table))},
                {{"axis", int64_t{axis}}});
  }
  return std::nullopt;
}

std::optional<Value> add_blends(Value value, const Reads& reads) {
  const std::optional<Made> sum = made_by(value, "add");
  if (!sum) return std::nullopt;
  std::optional<Made> left = reads.only(sum->inputs[0], "blend");
  const std::optional<Made> right = reads.only(sum->inputs[1], "blend");
  if (!left || !right || left->inputs[0].id() != right->inputs[0].id() ||
      left->attributes != right->attributes ||
      sum->inputs[0].type().sizes != sum->inputs[1].type().sizes)
    return std::nullopt;
  for (const size_t table : {1, 2}) {
    const Tensor upper = *constant_of(left->inputs[table]);
    const Tensor lower = *constant_of(right->inputs[table]);
    const int64_t rows = upper.shape()[0] + lower.shape()[0];
    const Tensor both = Tensor::uninitialized(upper.dtype(), upper.shape().with_size(0, rows));
    both.rows(0, upper.shape()[0]).copy_from(upper);
    both.rows(upper.shape()[0], rows).copy_from(lower);
    left->inputs[table] = value.builder().constant(both);
  }
  return left->on(left->inputs[0]);
}

}  // namespace

Function fuse_image_layers(Function function) {
  const auto is_image_layer = [&](const Node& node) {
    return node.op->name == "convolution" ||
           (node.op->name == "take" && function.type(node.inputs[0]).rank() > 2 &&
            function.values[node.inputs[1]].constant);
  };
  if (std::ranges::none_of(function.nodes, is_image_layer)) return function;
  return apply_rules(function, {fuse_rectified, fuse_inverted_residual, start_blend, add_blends});
}

}  // namespace weft::internal
