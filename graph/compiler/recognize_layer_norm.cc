// (x - mean) / sqrt(variance + epsilon) over one axis becomes a layer norm, which then takes in the
// scale and the shift that follow it.
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/neural.h"

namespace weft::internal {
namespace {

/// The axis, if `value` is the mean of `operand` over just one.
std::optional<int> mean_axis(Value value, Value operand) {
  const std::optional<Made> mean = made_by(value, "mean");
  if (!mean || mean->inputs[0].id() != operand.id()) return std::nullopt;
  const std::vector<int64_t>& axes = mean->attributes.integers("axes");
  if (axes.size() != 1) return std::nullopt;
  return normalize_axis(axes[0], operand.rank());
}

bool is_square_of(Value value, Value operand) {
  std::optional<Made> node = made_by(value, "square");
  if (!node) node = made_by(value, "multiply");
  return node && node->inputs.front().id() == operand.id() &&
         node->inputs.back().id() == operand.id();
}

/// Epsilon, if `deviation` is sqrt(mean(centered^2) + epsilon) over `axis`.
std::optional<double> find_epsilon(Value deviation, Value centered, int axis) {
  const std::optional<Made> root = made_by(deviation, "sqrt");
  const std::optional<Made> sum = root ? made_by(root->inputs[0], "add") : std::nullopt;
  for (size_t side = 0; sum && side < 2; ++side) {
    const std::optional<Made> variance = made_by(sum->inputs[side], "mean");
    if (variance && mean_axis(sum->inputs[side], variance->inputs[0]) == axis &&
        is_square_of(variance->inputs[0], centered)) {
      return number_of(sum->inputs[1 - side]);
    }
  }
  return std::nullopt;
}

std::optional<Value> standardize(Value centered, Value deviation) {
  const std::optional<Made> difference = made_by(centered, "subtract");
  if (!difference) return std::nullopt;
  const Value x = difference->inputs[0];
  const std::optional<int> axis = mean_axis(difference->inputs[1], x);
  if (!axis || !x.type()[*axis].is_number() || x.type()[*axis] == 0) return std::nullopt;
  const std::optional<double> epsilon = find_epsilon(deviation, centered, *axis);
  if (!(epsilon > 0.0)) return std::nullopt;

  const auto filled = [&](double number) {
    return x.builder().constant(Tensor::full(DType::F32, {x.fixed_size(*axis)}, number));
  };
  if (*axis == x.rank() - 1) return layer_norm(x, filled(1), filled(0), *epsilon);
  // For the channels of an image, which lie last in memory, the transposes are free.
  std::vector<int64_t> order = axes_except(x, *axis);
  order.push_back(*axis);
  return transpose(layer_norm(transpose(x, order), filled(1), filled(0), *epsilon),
                   inverse_order(order));
}

/// Takes `vector` as the shift, or else the scale, of a layer norm that has none yet.
std::optional<Value> absorb_into_norm(Value normalized, Value vector, bool is_shift,
                                      const Reads& reads) {
  const std::optional<Made> view = reads.only(normalized, "transpose");
  std::optional<Made> norm = reads.only(view ? view->inputs[0] : normalized, "layer_norm");
  if (!norm) return std::nullopt;
  const int64_t axis = view ? inverse_order(order_of(*view)).back() : -1;
  if (!runs_along(vector, normalized, axis) || !is_all(norm->inputs[2], 0) ||
      !(is_shift || is_all(norm->inputs[1], 1))) {
    return std::nullopt;
  }
  norm->inputs[is_shift ? 2 : 1] = reshape(vector, {normalized.fixed_size(axis)});
  const Value result = norm->on(norm->inputs[0]);
  return view ? view->on(result) : result;
}

}  // namespace

std::optional<Value> recognize_layer_norm(Value value, const Reads& reads) {
  if (const auto quotient = made_by(value, "divide"))
    return standardize(quotient->inputs[0], quotient->inputs[1]);
  const std::optional<Made> sum = made_by(value, "add");
  const std::optional<Made> node = sum ? sum : made_by(value, "multiply");
  for (size_t side = 0; node && side < 2; ++side) {
    const Value one = node->inputs[side];
    const Value other = node->inputs[1 - side];
    if (const auto absorbed = absorb_into_norm(one, other, sum.has_value(), reads)) return absorbed;
    const std::optional<Made> reciprocal = made_by(other, "divide");
    if (!sum && reciprocal && number_of(reciprocal->inputs[0]) == 1.0)
      return standardize(one, reciprocal->inputs[1]);
  }
  return std::nullopt;
}

}  // namespace weft::internal
