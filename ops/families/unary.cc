// Element-wise ops of one input.
#include <numbers>

#include "weft/core/loops/blocks.h"
#include "weft/ops/families/element_wise.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

/// Gives the gradient of the input `x`, from the result `y` and its gradient `g`.
using UnaryRule = Value (*)(Value x, Value y, Value g);

/// Without a rule, the op is flat wherever it has a slope.
Op unary(std::string_view name, UnaryOp kind, UnaryRule rule,
         std::optional<PostOp::Kind> post_op = {}) {
  return element_wise(
      {.name = name,
       .gradient =
           [rule](const Backward& node) {
             if (rule == nullptr) return Gradients{};
             return Gradients{rule(node.inputs[0], node.results[0], node.gradient())};
           },
       .loop = [kind](const Types& inputs, DType) { return find_unary(kind, inputs[0].dtype); },
       .post_op = post_op},
      [](const Types& inputs, const Attributes&) { return inputs[0].dtype; });
}

DType target_type(const Types&, const Attributes& attributes) {
  return parse_dtype(attributes.text("to"));
}

Op cast_op() {
  Op op = element_wise({.name = "cast",
                        .gradient =
                            [](const Backward& node) {
                              return Gradients{cast(node.gradient(), node.inputs[0].dtype())};
                            },
                        .loop = [](const Types& inputs,
                                   DType result) { return find_copy(result, inputs[0].dtype); }},
                       target_type);
  op.infer = [infer = op.infer](const Types& inputs, const Attributes& attributes) {
    Types results = infer(inputs, attributes);
    if (results[0].dtype == DType::I64 || results[0].dtype == DType::I32)
      results[0].contents = inputs[0].contents;
    return results;
  };
  // An "optional" narrowing need not round, so widening its result gives its input back. So does
  // widening an exact sum.
  op.shortcut = [](std::span<const Value> inputs,
                   const Attributes& attributes) -> std::optional<Value> {
    FunctionBuilder& builder = inputs[0].builder();
    const Node* node = builder.producer(inputs[0].id());
    if (node == nullptr || attributes.text("to") != "f32" ||
        (node->op->name != "exact" &&
         (node->op->name != "cast" || !is_set(node->attributes, "optional") ||
          computed_type(inputs[0].dtype()) == inputs[0].dtype())))
      return std::nullopt;
    const Value wide = builder.value(node->inputs[0]);
    return wide.dtype() == DType::F32 ? std::optional(wide) : std::nullopt;
  };
  return op;
}

/// The same bits under another type of the same width.
Op bit_cast_op() {
  return element_wise({.name = "bit_cast",
                       .loop =
                           [](const Types& inputs, DType result) {
                             const bool fits =
                                 element_bytes(result) == element_bytes(inputs[0].dtype) &&
                                 result != DType::Bool;
                             return fits ? find_copy(result, result) : nullptr;
                           }},
                      target_type);
}

}  // namespace

std::vector<Op> unary_ops() {
  using enum UnaryOp;
  using V = Value;
  constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;
  return {
      unary("negate", Negate, [](V, V, V g) { return -g; }),
      unary("abs", Abs, [](V x, V, V g) { return g * sign(x); }),
      unary("sign", Sign, nullptr),
      unary("square", Square, [](V x, V, V g) { return g * x * 2; }),
      unary("sqrt", Sqrt, [](V, V y, V g) { return g / (y * 2); }),
      unary("floor", Floor, nullptr),
      unary("ceil", Ceil, nullptr),
      unary("round", Round, nullptr),
      unary("exp", Exp, [](V, V y, V g) { return g * y; }),
      unary("expm1", Expm1, [](V, V y, V g) { return g * (y + 1); }),
      unary("log", Log, [](V x, V, V g) { return g / x; }),
      unary("log1p", Log1p, [](V x, V, V g) { return g / (x + 1); }),
      unary("erf", Erf, [](V x, V, V g) { return g * exp(-square(x)) * kErfSlope; }),
      unary("sin", Sin, [](V x, V, V g) { return g * cos(x); }),
      unary("cos", Cos, [](V x, V, V g) { return -g * sin(x); }),
      unary("tan", Tan, [](V, V y, V g) { return g * (square(y) + 1); }),
      unary("asin", Asin, [](V x, V, V g) { return g / sqrt(1 - square(x)); }),
      unary("acos", Acos, [](V x, V, V g) { return -g / sqrt(1 - square(x)); }),
      unary("atan", Atan, [](V x, V, V g) { return g / (square(x) + 1); }),
      unary("sinh", Sinh, [](V x, V, V g) { return g * cosh(x); }),
      unary("cosh", Cosh, [](V x, V, V g) { return g * sinh(x); }),
      unary("asinh", Asinh, [](V x, V, V g) { return g / sqrt(square(x) + 1); }),
      unary("acosh", Acosh, [](V x, V, V g) { return g / sqrt(square(x) - 1); }),
      unary("atanh", Atanh, [](V x, V, V g) { return g / (1 - square(x)); }),
      unary("softplus", Softplus, [](V x, V, V g) { return g * sigmoid(x); }),
      // These three read their result rather than their input, so they can be fused in training.
      unary(
          "tanh", Tanh, [](V, V y, V g) { return g * (1 - square(y)); }, PostOp::Kind::Tanh),
      unary(
          "sigmoid", Sigmoid, [](V, V y, V g) { return g * y * (1 - y); }, PostOp::Kind::Sigmoid),
      unary(
          "relu", Relu, [](V, V y, V g) { return emit("gate", {g, y}); }, PostOp::Kind::Relu),
      unary("not", Not, nullptr),
      cast_op(),
      bit_cast_op(),
  };
}

}  // namespace internal

using internal::emit;

Value operator-(Value x) { return emit("negate", {x}); }
Value abs(Value x) { return emit("abs", {x}); }
Value sign(Value x) { return emit("sign", {x}); }
Value square(Value x) { return emit("square", {x}); }
Value sqrt(Value x) { return emit("sqrt", {x}); }
Value floor(Value x) { return emit("floor", {x}); }
Value ceil(Value x) { return emit("ceil", {x}); }
Value round(Value x) { return emit("round", {x}); }
Value exp(Value x) { return emit("exp", {x}); }
Value expm1(Value x) { return emit("expm1", {x}); }
Value log(Value x) { return emit("log", {x}); }
Value log1p(Value x) { return emit("log1p", {x}); }
Value erf(Value x) { return emit("erf", {x}); }
Value sin(Value x) { return emit("sin", {x}); }
Value cos(Value x) { return emit("cos", {x}); }
Value tan(Value x) { return emit("tan", {x}); }
Value asin(Value x) { return emit("asin", {x}); }
Value acos(Value x) { return emit("acos", {x}); }
Value atan(Value x) { return emit("atan", {x}); }
Value sinh(Value x) { return emit("sinh", {x}); }
Value cosh(Value x) { return emit("cosh", {x}); }
Value tanh(Value x) { return emit("tanh", {x}); }
Value asinh(Value x) { return emit("asinh", {x}); }
Value acosh(Value x) { return emit("acosh", {x}); }
Value atanh(Value x) { return emit("atanh", {x}); }
Value sigmoid(Value x) { return emit("sigmoid", {x}); }
Value softplus(Value x) { return emit("softplus", {x}); }
Value relu(Value x) { return emit("relu", {x}); }
Value operator~(Value x) { return emit("not", {x}); }

Value operator!(Value x) {
  if (x.dtype() != DType::Bool) throw InvalidArgument("`!` takes bool, not ", x.type());
  return ~x;
}

Value cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit("cast", {x}, {{"to", std::string(to_string(dtype))}});
}

}  // namespace weft
