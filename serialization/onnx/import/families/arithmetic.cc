// Element-wise arithmetic, logic and conversion.
#include <limits>

#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Converter unary(std::string_view op) {
  return [op](Call& call) { return emit(op, {call.input(0)}); };
}

/// Takes any number of inputs, from the left.
Converter binary(std::string_view op) {
  return [op](Call& call) {
    Value result = call.input(0);
    for (size_t i = 1; i < call.num_inputs(); ++i) result = emit(op, {result, call.input(i)});
    return result;
  };
}

Outputs power(Call& call) {
  const Value base = call.input(0);
  const Value exponent = call.input(1);
  const std::optional<double> known =
      exponent.rank() <= base.rank() ? known_number(exponent) : std::nullopt;
  if (known == 2) return square(base);
  if (known == 3) return square(base) * base;
  DType common = base.dtype();
  if (exponent.dtype() != common)
    common = is_floating(common) || is_floating(exponent.dtype()) ? DType::F64 : DType::I64;
  return pow(cast(base, common), cast(exponent, common));
}

Outputs modulo(Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  const Value rest = is_floating(a.dtype()) ? emit("fmod", {a, b}) : a - a / b * b;
  if (call.flag("fmod")) return rest;
  return where(not_equal(rest, 0) & not_equal(rest < 0, b < 0), rest + b, rest);
}

Outputs shift_bits(Call& call) {
  // A shift by the whole width wraps the factor to 0.
  const Value factor = pow(2, call.input(1));
  if (call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT") return call.input(0) * factor;
  return where(equal(factor, 0), 0, call.input(0) / maximum(factor, 1));
}

Outputs clip_between(Call& call) {
  Value x = call.input(0);
  if (call.version() < 11) return clip(x, call.real("min"), call.real("max"));
  if (call.has_input(1)) {
    const Value low = scalar(call.input(1));
    x = known_number(low) == 0 ? relu(x) : maximum(x, low);
  }
  return call.has_input(2) ? minimum(x, scalar(call.input(2))) : x;
}

Outputs is_infinite(Call& call) {
  const Value x = call.input(0);
  const auto matches = [&](std::string_view attribute, double infinity) {
    return call.flag(attribute) ? equal(x, infinity) : x < x;
  };
  return matches("detect_negative", -kInfinity) | matches("detect_positive", kInfinity);
}

Value convert_to(Call& call, DType dtype) {
  // These concern only 8-bit floats.
  call.ignore("saturate");
  call.ignore("round_mode");
  return cast(call.input(0), dtype);
}

Outputs reinterpret(Call& call) {
  const DType to = dtype_from_onnx(call.integer("to"));
  if (!is_integer(call.dtype(0)) && element_bytes(call.dtype(0)) == 2)
    throw Unsupported("the bits of a 16-bit float are not kept");
  if (to == call.dtype(0)) return call.input(0);
  if (to == DType::Bool) throw Unsupported("not every byte is a bool");
  return emit("bit_cast", {call.input(0)}, {{"to", std::string(to_string(to))}});
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", unary("abs")},
      {"Acos", unary("acos")},
      {"Acosh", unary("acosh")},
      {"Add", binary("add")},
      {"And", binary("and")},
      {"Asin", unary("asin")},
      {"Asinh", unary("asinh")},
      {"Atan", unary("atan")},
      {"Atanh", unary("atanh")},
      {"BitCast", reinterpret},
      {"BitShift", shift_bits},
      {"BitwiseAnd", binary("and")},
      {"BitwiseNot", unary("not")},
      {"BitwiseOr", binary("or")},
      {"BitwiseXor", binary("xor")},
      {"Cast", [](Call& call) { return convert_to(call, dtype_from_onnx(call.integer("to"))); }},
      {"CastLike", [](Call& call) { return convert_to(call, call.dtype(1)); }},
      {"Ceil", unary("ceil")},
      {"Clip", clip_between},
      {"Cos", unary("cos")},
      {"Cosh", unary("cosh")},
      {"Div", binary("divide")},
      {"Equal", binary("equal")},
      {"Erf",
       [](Call& call) {
         return erf(is_integer(call.dtype(0)) ? cast(call.input(0), DType::F64) : call.input(0));
       }},
      {"Exp", unary("exp")},
      {"Floor", unary("floor")},
      {"Greater", [](Call& call) { return call.input(0) > call.input(1); }},
      {"GreaterOrEqual", [](Call& call) { return call.input(0) >= call.input(1); }},
      {"IsInf", is_infinite},
      {"IsNaN", [](Call& call) { return not_equal(call.input(0), call.input(0)); }},
      {"Less", binary("less")},
      {"LessOrEqual", binary("less_equal")},
      {"Log", unary("log")},
      {"Max", binary("maximum")},
      {"Mean", [](Call& call) { return binary("add")(call).values[0] / call.num_inputs(); }},
      {"Min", binary("minimum")},
      {"Mod", modulo},
      {"Mul", binary("multiply")},
      {"Neg", unary("negate")},
      {"Not", unary("not")},
      {"Or", binary("or")},
      {"Pow", power},
      {"Reciprocal", [](Call& call) { return 1 / call.input(0); }},
      {"Round", unary("round")},
      {"Sign", unary("sign")},
      {"Sin", unary("sin")},
      {"Sinh", unary("sinh")},
      {"Sqrt", unary("sqrt")},
      {"Sub", binary("subtract")},
      {"Sum", binary("add")},
      {"Tan", unary("tan")},
      {"Where", [](Call& call) { return where(call.input(0), call.input(1), call.input(2)); }},
      {"Xor", binary("xor")},
  };
}

}  // namespace weft::internal
