// (x W + b) * s + t  becomes  x (W s) + (b s + t), which is how inference loses its batch norms.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

constexpr size_t kMostViews = 4;

/// A node whose weight and bias are constants, and the views of its result so far.
struct Linear {
  Value emit() const {
    FunctionBuilder& builder = node.inputs[0].builder();
    builder.set_origin(origin);
    Made scaled = node;
    if (!scales.empty()) {
      scaled.inputs[1] = defer(builder, [&](FunctionBuilder& body) {
        const std::optional<Made> waiting = made_by(node.inputs[1], "deferred");
        Value weight = waiting ? body.call(body_of(waiting->attributes), {})[0]
                               : body.constant(*constant_of(node.inputs[1]));
        for (const Tensor& scale : scales)
          weight *= along_axis(body.constant(scale), weight, weight_axis);
        return weight;
      });
    }
    Value result = scaled.on(node.inputs[0]);
    for (const Made& view : views) result = view.on(result);
    return result;
  }

  Made node;
  Origin origin;
  int64_t weight_axis = 0;
  /// Another copy of a weight that is read elsewhere would cost more than the scale does.
  bool owns_weight = false;
  /// Where the channels lie after the views, unless a reshape has mixed them with other axes.
  std::optional<int64_t> axis;
  std::vector<Made> views;
  /// Vectors that the weight is still to be multiplied by.
  std::vector<Tensor> scales;
};

std::optional<Linear> as_linear(const Node& node, const Values& inputs, bool owns_weight) {
  const auto is_fixed = [](Value input) {
    return constant_of(input) != nullptr || made_by(input, "deferred");
  };
  if (!std::all_of(inputs.begin() + 1, inputs.end(), is_fixed)) return std::nullopt;
  const auto axes = node.op->channel_axes({inputs[0].type(), inputs[1].type()}, node.attributes);
  if (!axes) return std::nullopt;
  return Linear{
      {node.op, inputs, node.attributes}, node.origin, axes->weight, owns_weight, axes->result};
}

bool follow_view(Linear& linear, Made view, Value result) {
  if (linear.views.size() == kMostViews) return false;
  const Value before = view.inputs[0];
  if (linear.axis) {
    const int axis = normalize_axis(*linear.axis, before.rank());
    if (view.op->name == "transpose") {
      linear.axis = inverse_order(order_of(view))[axis];
    } else {
      const bool stays_last = axis == before.rank() - 1 && end_alike(before, result, 1);
      linear.axis = stays_last ? std::optional<int64_t>(-1) : std::nullopt;
    }
  }
  linear.views.push_back(std::move(view));
  return true;
}

/// Takes in the "add", "multiply" or "divide" of `result` and `operand`, if it can.
bool absorb_into_weights(Linear& linear, std::string_view op, Value result, Value operand) {
  const Tensor* given = constant_of(operand);
  if (given == nullptr || operand.rank() > result.rank()) return false;
  if (given->num_elements() != 1 && !(linear.axis && runs_along(operand, result, *linear.axis)))
    return false;
  Values& inputs = linear.node.inputs;
  Tensor vector = Tensor::uninitialized(DType::F32, {inputs[1].fixed_size(linear.weight_axis)});
  vector.copy_from(given->reshape({given->num_elements()}));
  const bool has_bias = inputs.size() > 2;
  if (op == "add") {
    const Value shift = result.builder().constant(vector);
    if (has_bias) inputs[2] += shift;
    if (!has_bias) inputs.push_back(shift);
    return true;
  }
  if (!linear.owns_weight) return false;
  for (float& scale : vector.mutable_values<float>()) {
    if (op == "divide") scale = 1 / scale;
    // An infinite weight would turn an infinite result into NaN.
    if (!std::isfinite(scale)) return false;
  }
  if (has_bias) inputs[2] *= result.builder().constant(vector);
  linear.scales.push_back(vector);
  return true;
}

}  // namespace

Function fold_scales(const Function& function) {
  const std::vector<int> reads = count_reads(function);
  std::unordered_map<ValueId, Linear> open;  // By the result in `function`, if it has one reader.

  return rewrite(function, [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
    Values results = builder.emit(*node.op, inputs, node.attributes);
    const auto pass_on = [&](Linear& linear) {
      if (reads[node.results[0]] == 1) open.emplace(node.results[0], std::move(linear));
    };
    const std::string_view op = node.op->name;
    if (node.op->channel_axes) {
      if (auto linear = as_linear(node, inputs, reads[node.inputs[1]] == 1)) pass_on(*linear);
    }
    const bool is_view = op == "reshape" || op == "transpose";
    const size_t sides = op == "add" || op == "multiply" ? 2 : is_view || op == "divide" ? 1 : 0;
    for (size_t side = 0; side < sides; ++side) {
      auto entry = open.extract(node.inputs[side]);
      if (!entry) continue;
      Linear& linear = entry.mapped();
      if (is_view ? follow_view(linear, {node.op, inputs, node.attributes}, results[0])
                  : absorb_into_weights(linear, op, inputs[side], inputs[1 - side])) {
        if (!is_view) results[0] = linear.emit();
        pass_on(linear);
      }
    }
    return results;
  });
}

}  // namespace weft::internal
