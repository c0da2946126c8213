// Activation functions. Most are compositions; those that oneDNN can fuse are ops of their own.
#include "weft/ops/activation.h"

#include <array>
#include <numbers>

#include "weft/ops/cpu/loops/gated.h"
#include "weft/ops/families/element_wise.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

constexpr double kRootHalf = std::numbers::sqrt2 / 2;
/// sqrt(2 / pi), and the weight of the cube in GELU's tanh form.
constexpr double kTanhSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kTanhCube = 0.044715;

Types infer_activation(const Types& inputs, const Attributes&) {
  if (!is_floating(inputs[0].dtype)) throw InvalidArgument("it is not defined on ", inputs[0]);
  return {like(inputs[0])};
}

/// `passed` where `y` is above 0 and below `top`, else 0.
Value between_bounds(Value passed, Value y, double top) {
  return emit("gate", {emit("gate", {passed, y}), top - y});
}

/// Like relu, its gradient reads the result, so it can be fused in training.
Op relu6_op() {
  return {
      .name = "relu6",
      .infer = infer_activation,
      .gradient =
          [](const Backward& node) {
            return Gradients{between_bounds(node.gradient(), node.results[0], 6)};
          },
      .decompose = [](const Values& inputs,
                      const Attributes&) { return Values{minimum(6, relu(inputs[0]))}; },
      .post_op = PostOp::Kind::Relu6,
  };
}

Op loop_op(std::string_view name, size_t inputs, BlockFunction loop) {
  return element_wise({.name = name,
                       .inputs = {inputs},
                       .loop = [loop](const Types&, DType) { return loop; },
                       .compiler_only = true},
                      [](const Types&, const Attributes&) { return DType::F32; });
}

/// The ops that do an activation and its gradient on f32, in one pass each.
struct LoopNames {
  std::string_view forward;
  std::string_view backward;
};

/// Adds the op x * gate(x).
void add_gated(std::vector<Op>& ops, std::string_view name, std::optional<LoopNames> loops,
               PostOp::Kind post_op, Value (*gate)(Value x),
               Value (*gate_slope)(Value x, Value gate)) {
  const auto has_loops = [loops](Value x) { return loops && x.dtype() == DType::F32; };
  const auto slope = [=](Value x) {
    const Value open = gate(x);
    return open + x * gate_slope(x, open);
  };
  ops.push_back({
      .name = name,
      .infer = infer_activation,
      .gradient =
          [=](const Backward& node) {
            // Recomputing the gate is cheaper than keeping it.
            const Value x = node.inputs[0];
            if (has_loops(x)) return Gradients{emit(loops->backward, {x, node.gradient()})};
            return Gradients{node.gradient() * slope(x)};
          },
      .decompose =
          [=](const Values& inputs, const Attributes&) {
            return Values{has_loops(inputs[0]) ? emit(loops->forward, inputs)
                                               : inputs[0] * gate(inputs[0])};
          },
      .post_op = post_op,
  });
  if (!loops) return;
  ops.push_back(loop_op(loops->forward, 1, gated_loops(post_op).forward));
  ops.push_back(loop_op(loops->backward, 2, gated_loops(post_op).backward));
  ops.back().decompose = [=](const Values& inputs, const Attributes&) {
    return Values{inputs[1] * slope(inputs[0])};
  };
}

}  // namespace

std::vector<Op> activation_ops() {
  using V = Value;
  std::vector<Op> ops = {relu6_op()};
  add_gated(
      ops, "gelu", LoopNames{"gelu_loop", "gelu_backward"}, PostOp::Kind::Gelu,
      [](V x) { return erf(x * kRootHalf) * 0.5 + 0.5; },
      [](V x, V) { return exp(square(x) * -0.5) * (kTanhSlope / 2); });
  add_gated(
      ops, "gelu_tanh", LoopNames{"gelu_tanh_loop", "gelu_tanh_backward"}, PostOp::Kind::GeluTanh,
      [](V x) { return sigmoid(x * (square(x) * (2 * kTanhSlope * kTanhCube) + 2 * kTanhSlope)); },
      [](V x, V open) {
        return open * (1 - open) * (square(x) * (6 * kTanhSlope * kTanhCube) + 2 * kTanhSlope);
      });
  add_gated(
      ops, "swish", LoopNames{"swish_loop", "swish_backward"}, PostOp::Kind::Swish,
      [](V x) { return sigmoid(x); }, [](V, V open) { return open * (1 - open); });
  add_gated(
      ops, "hard_swish", {}, PostOp::Kind::HardSwish,
      [](V x) { return activate(x, Activation::HardSigmoid); },
      [](V x, V open) { return between_bounds(scalar_like(x, 1.0 / 6), open, 1); });
  return ops;
}

}  // namespace internal

namespace {

/// Unlike `clip`, it passes no gradient at the bounds.
Value saturate(Value x, double low, double high) { return minimum(high, maximum(low, x)); }

Value leaky_relu(Value x, double slope) { return where(x > 0, x, x * slope); }

// The minimum keeps an infinite exponential, and so a NaN gradient, out of the unused branch.
Value elu(Value x, double scale) { return where(x > 0, x, expm1(minimum(x, 0)) * scale); }

Value rational_tanh(Value x) {
  const Value y = x * (2.0 / 3);
  const Value tail = abs(y) + square(y) + square(square(y)) * 1.41645;
  // Written so that the slope at zero is right, where that of sign(y) * (1 - 1 / (1 + tail)) is
  // not.
  return y * (1 + abs(y) + abs(y) * square(y) * 1.41645) / (1 + tail) * 1.7159;
}

}  // namespace

std::span<const std::string_view> enum_names(Activation) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"Identity",        "Relu",     "Relu6",     "LeakyRelu",    "RandomizedRelu",
       "ThresholdedRelu", "Elu",      "Selu",      "Gelu",         "GeluTanh",
       "GeluSigmoid",     "Swish",    "HardSwish", "Mish",         "Sigmoid",
       "HardSigmoid",     "Tanh",     "HardTanh",  "RationalTanh", "RectifiedTanh",
       "Softplus",        "Softsign", "Cube",      "Softmax",      "LogSoftmax"});
  return kNames;
}

int feature_axis(Value x) {
  internal::require_rank(x.type(), 1);
  return x.rank() >= 4 ? 1 : x.rank() - 1;
}

Value activate(Value x, Activation activation, std::optional<double> alpha) {
  using enum Activation;
  if (alpha && activation != LeakyRelu && activation != ThresholdedRelu && activation != Elu &&
      activation != HardSigmoid) {
    throw InvalidArgument("only LeakyRelu, ThresholdedRelu, Elu and HardSigmoid take an alpha");
  }
  // clang-format off
  switch (activation) {
    case Identity:        return x;
    case Relu:            return relu(x);
    case Relu6:           return internal::emit("relu6", {x});
    case LeakyRelu:       return leaky_relu(x, alpha.value_or(0.01));
    case RandomizedRelu:  return leaky_relu(x, (1.0 / 8 + 1.0 / 3) / 2);
    case ThresholdedRelu: return where(x <= alpha.value_or(1), 0, x);
    case Elu:             return elu(x, alpha.value_or(1));
    case Selu:            return elu(x, 1.6732632423543772) * 1.0507009873554805;
    case Gelu:            return internal::emit("gelu", {x});
    case GeluTanh:        return internal::emit("gelu_tanh", {x});
    case GeluSigmoid:     return x * sigmoid(x * 1.702);
    case Swish:           return internal::emit("swish", {x});
    case HardSwish:       return internal::emit("hard_swish", {x});
    case Mish:            return x * tanh(softplus(x));
    case Sigmoid:         return sigmoid(x);
    case HardSigmoid:     return saturate(x * alpha.value_or(1.0 / 6) + 0.5, 0, 1);
    case Tanh:            return tanh(x);
    case HardTanh:        return saturate(x, -1, 1);
    case RationalTanh:    return rational_tanh(x);
    case RectifiedTanh:   return relu(tanh(x));
    case Softplus:        return softplus(x);
    case Softsign:        return x / (abs(x) + 1);
    case Cube:            return square(x) * x;
    case Softmax:         return softmax(x, feature_axis(x));
    case LogSoftmax:      return log_softmax(x, feature_axis(x));
  }
  // clang-format on
  throw InvalidArgument(static_cast<int>(activation), " is not an Activation");
}

}  // namespace weft
