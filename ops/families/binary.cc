// Element-wise ops of two inputs, and the choice between two.
#include <algorithm>
#include <cmath>

#include "weft/core/loops/blocks.h"
#include "weft/ops/families/element_wise.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/select.h"

namespace weft {
namespace internal {
namespace {

/// Gives the gradients of the inputs `a` and `b`, from the result `y` and its gradient `g`.
using BinaryRule = Gradients (*)(Value a, Value b, Value y, Value g);

Size combine(BinaryOp kind, const Size& left, const Size& right) {
  using enum BinaryOp;
  if (kind == Add) return add_sizes(left, right);
  if (left == right && (kind == Min || kind == Max)) return left;
  if (left == right && kind == Subtract && left.is_name()) return 0;
  if (kind == Max && left.is_name() && right == 0) return left;
  if (kind == Multiply && left == 1) return right;
  if (right == (kind == Subtract ? 0 : 1) && kind != Min && kind != Max) return left;
  if (!left.is_number() || !right.is_number()) return {};
  const int64_t a = left.number();
  const int64_t b = right.number();
  if (kind == Min || kind == Max) return kind == Min ? std::min(a, b) : std::max(a, b);
  int64_t result = 0;
  const bool failed = kind == Subtract   ? __builtin_sub_overflow(a, b, &result)
                      : kind == Multiply ? __builtin_mul_overflow(a, b, &result)
                                         : b <= 0;
  if (failed) return {};
  return kind == Divide ? a / b : result;
}

/// A name stands for a size, so it is never negative.
Size compare_equal(std::span<const Size> pair) {
  const auto is_negative = [](const Size& size) { return size.is_number() && size.number() < 0; };
  if (std::ranges::count(pair, Size()) > 0) return {};
  if (pair[0] == pair[1]) return 1;
  const bool differ =
      std::ranges::all_of(pair, &Size::is_number) || std::ranges::any_of(pair, is_negative);
  return differ ? 0 : Size();
}

Size choose(std::span<const Size> operands) {
  if (operands[0].is_number()) return operands[operands[0] == 0 ? 2 : 1];
  return operands[1] == operands[2] ? operands[1] : Size();
}

Op binary(std::string_view name, BinaryOp kind, BinaryRule rule, std::optional<DType> result = {}) {
  Op op{.name = name, .inputs = {2}, .loop = [kind](const Types& inputs, DType) {
          return find_binary(kind, inputs[0].dtype);
        }};
  if (rule != nullptr) {
    op.gradient = [rule](const Backward& node) {
      return rule(node.inputs[0], node.inputs[1], node.results[0], node.gradient());
    };
  }
  return element_wise(std::move(op), [result](const Types& inputs, const Attributes&) {
    require_same_dtype(inputs[0], inputs[1]);
    return result.value_or(inputs[0].dtype);
  });
}

template <BinaryOp kKind>
Op arithmetic(std::string_view name, BinaryRule rule, std::optional<PostOp::Kind> post_op = {}) {
  Op op = with_contents(binary(name, kKind, rule), [](std::span<const Size> pair) {
    return combine(kKind, pair[0], pair[1]);
  });
  op.post_op = post_op;
  if (kKind == BinaryOp::Add) op.prepare = selecting(Work::Add, op.prepare);
  if (kKind == BinaryOp::Subtract) op.prepare = selecting(Work::Subtract, op.prepare);
  if (kKind == BinaryOp::Multiply) op.prepare = selecting(Work::Multiply, op.prepare);
  return op;
}

Op predicate(std::string_view name, BinaryOp kind) {
  return binary(name, kind, nullptr, DType::Bool);
}

Gradients pow_gradients(Value a, Value b, Value y, Value g) {
  // The guards keep 0 * infinity out where the exponent or the base is zero.
  return {where(equal(b, 0), 0, g * b * pow(a, b - 1)), where(equal(a, 0), 0, g * y * log(a))};
}

struct Remainder {
  template <typename T>
  T operator()(T left, T right) const {
    return std::fmod(left, right);
  }
};

/// The remainder of floats, with the sign of the first.
Op fmod_op() {
  return element_wise(
      {.name = "fmod",
       .inputs = {2},
       .gradient =
           [](const Backward& node) {
             const Value quotient = round((node.inputs[0] - node.results[0]) / node.inputs[1]);
             return Gradients{node.gradient(), -node.gradient() * quotient};
           },
       .loop = [](const Types&, DType type) -> BlockFunction {
         if (type == DType::F32) return plain_loop<Remainder, float, float, float>;
         return type == DType::F64 ? plain_loop<Remainder, double, double, double> : nullptr;
       }},
      [](const Types& inputs, const Attributes&) {
        require_same_dtype(inputs[0], inputs[1]);
        return inputs[0].dtype;
      });
}

Gradients route(Value to_first, Value g) { return {where(to_first, g, 0), where(to_first, 0, g)}; }

Op where_op() {
  return element_wise({.name = "where",
                       .inputs = {3},
                       .gradient =
                           [](const Backward& node) {
                             const Gradients routed = route(node.inputs[0], node.gradient());
                             return Gradients{std::nullopt, routed[0], routed[1]};
                           },
                       .loop = [](const Types&, DType result) { return find_select(result); }},
                      [](const Types& inputs, const Attributes&) {
                        if (inputs[0].dtype != DType::Bool) {
                          throw InvalidArgument("the condition must be bool, but is ", inputs[0]);
                        }
                        require_same_dtype(inputs[1], inputs[2]);
                        return inputs[1].dtype;
                      });
}

const Value* first_value(const ValueOrNumber& left, const ValueOrNumber& right) {
  const Value* value = std::get_if<Value>(&left.held);
  return value != nullptr ? value : std::get_if<Value>(&right.held);
}

Value emit_binary(std::string_view op, const ValueOrNumber& left, const ValueOrNumber& right) {
  const Value* value = first_value(left, right);
  if (value == nullptr) throw InvalidArgument(op, ": one operand must be a value of a graph");
  return emit(op, {materialize(left, value->builder(), value->dtype()),
                   materialize(right, value->builder(), value->dtype())});
}

}  // namespace

std::vector<Op> binary_ops() {
  using enum BinaryOp;
  using V = Value;
  using G = Gradients;
  Op gate = binary("gate", Gate, [](V, V y, V, V g) { return G{emit("gate", {g, y})}; });
  gate.post_op = PostOp::Kind::Gate;
  gate.compiler_only = true;
  return {
      arithmetic<Add>(
          "add", [](V, V, V, V g) { return G{g, g}; }, PostOp::Kind::Add),
      arithmetic<Subtract>("subtract", [](V, V, V, V g) { return G{g, -g}; }),
      arithmetic<Multiply>(
          "multiply", [](V a, V b, V, V g) { return G{g * b, g * a}; }, PostOp::Kind::Multiply),
      arithmetic<Divide>("divide", [](V, V b, V y, V g) { return G{g / b, -(g / b * y)}; }),
      arithmetic<Min>("minimum", [](V a, V b, V, V g) { return route(a <= b, g); }),
      arithmetic<Max>("maximum", [](V a, V b, V, V g) { return route(a >= b, g); }),
      binary("pow", Pow, pow_gradients),
      gate,
      fmod_op(),
      with_contents(predicate("equal", Equal), compare_equal),
      predicate("not_equal", NotEqual),
      predicate("less", Less),
      predicate("less_equal", LessEqual),
      binary("and", And, nullptr),
      binary("or", Or, nullptr),
      binary("xor", Xor, nullptr),
      with_contents(where_op(), choose),
  };
}

}  // namespace internal

using internal::emit_binary;
using Either = const ValueOrNumber&;

Value operator+(Either left, Either right) { return emit_binary("add", left, right); }
Value operator-(Either left, Either right) { return emit_binary("subtract", left, right); }
Value operator*(Either left, Either right) { return emit_binary("multiply", left, right); }
Value operator/(Either left, Either right) { return emit_binary("divide", left, right); }
Value pow(Either base, Either exponent) { return emit_binary("pow", base, exponent); }
Value minimum(Either left, Either right) { return emit_binary("minimum", left, right); }
Value maximum(Either left, Either right) { return emit_binary("maximum", left, right); }
Value clip(Value x, double low, double high) { return minimum(maximum(x, low), high); }

Value operator<(Either left, Either right) { return emit_binary("less", left, right); }
Value operator<=(Either left, Either right) { return emit_binary("less_equal", left, right); }
Value operator>(Either left, Either right) { return right < left; }
Value operator>=(Either left, Either right) { return right <= left; }
Value equal(Either left, Either right) { return emit_binary("equal", left, right); }
Value not_equal(Either left, Either right) { return emit_binary("not_equal", left, right); }
Value operator&(Either left, Either right) { return emit_binary("and", left, right); }
Value operator|(Either left, Either right) { return emit_binary("or", left, right); }
Value operator^(Either left, Either right) { return emit_binary("xor", left, right); }

Value where(Value condition, Either chosen, Either otherwise) {
  const Value* value = internal::first_value(chosen, otherwise);
  const DType dtype = value != nullptr ? value->dtype() : DType::F32;
  return internal::emit("where",
                        {condition, internal::materialize(chosen, condition.builder(), dtype),
                         internal::materialize(otherwise, condition.builder(), dtype)});
}

}  // namespace weft
