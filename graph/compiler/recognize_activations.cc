// GELU, SiLU and hard swish are all x * (a + b * f(p(x))) for a polynomial p. Exporters order the
// factors and terms in many ways, so this works out the coefficients and compares those.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "weft/graph/compiler/patterns.h"

namespace weft::internal {
namespace {

/// Bounds the search. The longest known spelling is 5 deep.
constexpr int kDeepestGate = 6;

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

Cubic sum(Cubic left, const Cubic& right, double weight) {
  for (size_t i = 0; i < left.size(); ++i) left[i] += weight * right[i];
  return left;
}

std::optional<Cubic> product(const Cubic& left, const Cubic& right) {
  Cubic result{};
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = 0; j < right.size(); ++j) {
      if (left[i] == 0 || right[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += left[i] * right[j];
    }
  }
  return result;
}

/// Constants have been rounded to f32, or typed with six digits.
bool is_near(const Cubic& actual, const Cubic& expected) {
  return std::ranges::equal(actual, expected, [](double one, double other) {
    return std::abs(one - other) <= 5e-6 * std::abs(other);
  });
}

/// `value` as a polynomial in `x`. If that is empty, it becomes the first value that is no sum or
/// product.
std::optional<Cubic> expand(Value value, std::optional<Value>& x, int depth = kDeepestGate) {
  if (const std::optional<double> number = number_of(value)) return Cubic{*number};
  if (x && x->id() == value.id()) return Cubic{0, 1};
  if (depth == 0) return std::nullopt;
  if (const std::optional<Scaled> scaled = as_scaled(value)) {
    const std::optional<Cubic> operand = expand(scaled->operand, x, depth - 1);
    return operand ? std::optional(sum({}, *operand, scaled->factor)) : std::nullopt;
  }
  const Node* node = value.builder().producer(value.id());
  const std::string_view op = node == nullptr ? "" : node->op->name;
  if (op != "add" && op != "subtract" && op != "multiply" && op != "square") {
    if (x) return std::nullopt;
    x = value;
    return Cubic{0, 1};
  }
  const auto left = expand(value.builder().value(node->inputs.front()), x, depth - 1);
  if (!left) return std::nullopt;
  const auto right = expand(value.builder().value(node->inputs.back()), x, depth - 1);
  if (!right) return std::nullopt;
  if (op == "add" || op == "subtract") return sum(*left, *right, op == "add" ? 1 : -1);
  return product(*left, *right);
}

/// A number times some values.
struct Factors {
  void collect(Value value, const Reads& reads, int depth) {
    // The activation's input has two readers, so the search stops there.
    const bool may_open = depth == 0 || (depth < kDeepestGate && reads.count(value) <= 1);
    if (const auto scaled = may_open ? as_scaled(value) : std::nullopt) {
      number *= scaled->factor;
      collect(scaled->operand, reads, depth + 1);
    } else if (const auto node = may_open ? made_by(value, "multiply") : std::nullopt) {
      for (const Value input : node->inputs) collect(input, reads, depth + 1);
    } else {
      values.push_back(value);
    }
  }

  double number = 1;
  Values values;
};

struct Bounded {
  Value operand;
  double bound = 0;
};

/// `value` as the "minimum" or "maximum" of something and a number.
std::optional<Bounded> as_bounded(Value value, std::string_view op) {
  if (const auto relu = made_by(value, "relu"); relu && op == "maximum")
    return Bounded{relu->inputs[0], 0};
  const std::optional<Made> node = made_by(value, op);
  for (size_t side = 0; node && side < 2; ++side) {
    if (const auto bound = number_of(node->inputs[side]))
      return Bounded{node->inputs[1 - side], *bound};
  }
  return std::nullopt;
}

/// `value` as something held between 0 and a positive bound.
std::optional<Bounded> as_clipped(Value value) {
  if (const auto relu6 = made_by(value, "relu6")) return Bounded{relu6->inputs[0], 6};
  for (const bool top_is_last : {true, false}) {
    const auto outer = as_bounded(value, top_is_last ? "minimum" : "maximum");
    if (!outer) continue;
    const auto inner = as_bounded(outer->operand, top_is_last ? "maximum" : "minimum");
    if (!inner) continue;
    const double top = (top_is_last ? outer : inner)->bound;
    if (top > 0 && (top_is_last ? inner : outer)->bound == 0) return Bounded{inner->operand, top};
  }
  return std::nullopt;
}

/// `op` is x * outer(function(inner(x))).
struct Gate {
  std::string_view op;
  std::string_view function;
  Cubic inner;
  Cubic outer;
};

constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kCube = kSlope * 0.044715;
constexpr auto kGates = std::to_array<Gate>({
    {"gelu", "erf", {0, std::numbers::sqrt2 / 2}, {0.5, 0.5}},
    {"gelu_tanh", "tanh", {0, kSlope, 0, kCube}, {0.5, 0.5}},
    {"gelu_tanh", "sigmoid", {0, 2 * kSlope, 0, 2 * kCube}, {0, 1}},
    {"swish", "sigmoid", {0, 1}, {0, 1}},
});

/// The op that computes x * number * gate, if there is one.
std::optional<std::string_view> find_gated(Value x, double number, Value gate) {
  std::optional<Value> curve;
  const std::optional<Cubic> unscaled = expand(gate, curve);
  if (!unscaled || !curve) return std::nullopt;
  const Cubic outer = sum({}, *unscaled, number);
  const auto argument_is = [x](Value argument, const Cubic& expected) {
    std::optional<Value> variable = x;
    const std::optional<Cubic> inner = expand(argument, variable);
    return inner && is_near(*inner, expected);
  };
  if (const std::optional<Bounded> clipped = as_clipped(*curve)) {
    const double top = clipped->bound;
    if (is_near(outer, {0, 1 / top}) && argument_is(clipped->operand, {top / 2, top / 6}))
      return "hard_swish";
  }
  for (const Gate& known : kGates) {
    const std::optional<Made> node = made_by(*curve, known.function);
    if (node && is_near(outer, known.outer) && argument_is(node->inputs[0], known.inner))
      return known.op;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> recognize_activation(Value value, const Reads& reads) {
  if (const std::optional<Bounded> clipped = as_clipped(value)) {
    if (clipped->bound != 6 || made_by(value, "relu6")) return std::nullopt;
    return emit("relu6", {clipped->operand});
  }
  Factors factors;
  factors.collect(value, reads, 0);
  for (size_t side = 0; factors.values.size() == 2 && side < 2; ++side) {
    const Value x = factors.values[side];
    if (const auto op = find_gated(x, factors.number, factors.values[1 - side]))
      return emit(*op, {x});
  }
  return std::nullopt;
}

}  // namespace weft::internal
