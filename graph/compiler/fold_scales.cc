// (x W + b) * s + t  becomes  x (W s) + (b s + t), which is how inference loses its batch norms.
#include <algorithm>
#include <unordered_map>

#include "weft/graph/compiler/internal/passes.h"
#include "weft/ops/internal/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// A node whose weight and bias do not depend on the function's inputs.
struct LinearNode {
  const Node* node;
  Values inputs;
  ChannelAxes axes;
};

/// `factor` as one number per channel of `result`, if that is all it holds.
std::optional<Value> per_channel(Value factor, Value result, int64_t axis) {
  if (constant_of(factor) == nullptr || factor.rank() > result.rank()) return std::nullopt;
  const int64_t channels = result.fixed_size(axis);
  const int64_t count = shape_of(factor).num_elements();
  const int from_end = normalize_axis(axis, result.rank()) - result.rank();
  const bool spans_channels =
      count == channels && -from_end <= factor.rank() && factor.fixed_size(from_end) == channels;
  if (count != 1 && !spans_channels) return std::nullopt;
  return broadcast_to(reshape(factor, {count}), {channels});
}

void absorb(LinearNode& linear, PostOp::Kind kind, Value factor) {
  Values& inputs = linear.inputs;
  const bool has_bias = inputs.size() > 2;
  if (kind == PostOp::Kind::Multiply) {
    inputs[1] = inputs[1] * along_axis(factor, inputs[1], linear.axes.weight);
    if (has_bias) inputs[2] = inputs[2] * factor;
  } else if (has_bias) {
    inputs[2] = inputs[2] + factor;
  } else {
    inputs.push_back(factor);
  }
}

std::optional<LinearNode> as_linear(const Node& node, const Values& inputs) {
  if (!node.op->channel_axes || !std::all_of(inputs.begin() + 1, inputs.end(), constant_of)) {
    return std::nullopt;
  }
  const auto axes = node.op->channel_axes({inputs[0].type(), inputs[1].type()}, node.attributes);
  if (!axes) return std::nullopt;
  return LinearNode{&node, inputs, *axes};
}

}  // namespace

Function fold_scales(const Function& function) {
  const std::vector<int> uses = count_uses(function);
  std::unordered_map<ValueId, LinearNode> foldable;  // By the result in `function`.

  return rewrite(function, [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
    std::optional<LinearNode> linear = as_linear(node, inputs);
    const bool is_scale_or_shift = node.op->post_op && PostOp{*node.op->post_op}.is_binary();
    for (size_t side = 0; is_scale_or_shift && side < 2 && !linear; ++side) {
      const auto found = foldable.find(node.inputs[side]);
      if (found == foldable.end()) continue;
      if (const auto factor =
              per_channel(inputs[1 - side], inputs[side], found->second.axes.result)) {
        linear = found->second;
        absorb(*linear, *node.op->post_op, *factor);
      }
    }
    if (!linear) return builder.emit(*node.op, inputs, node.attributes);
    if (uses[node.results[0]] == 1) foldable.emplace(node.results[0], *linear);
    builder.set_origin(linear->node->origin);
    return builder.emit(*linear->node->op, linear->inputs, linear->node->attributes);
  });
}

}  // namespace weft::internal
