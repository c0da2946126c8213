// The operations that the library's loops carry out, which the array templates name.
#pragma once

#include <cstdint>

#include "weft/core/dtype.h"

namespace weft::internal {

/// The result has the source's type, except that IsNan and IsFinite give bool.
// clang-format off
enum class UnaryOp : uint8_t {
  Negate, Abs, Sign, Square, Reciprocal, Sqrt, Floor, Ceil, Round,
  Exp, Expm1, Log, Log1p, Erf,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Sigmoid, Softplus, Relu,
  Not, IsNan, IsFinite,
};

/// Both sources have one type. So has the result, except that comparisons give bool.
/// Min and Max return NaN if either source is NaN. Gate(a, b) is `b > 0 ? a : 0`.
enum class BinaryOp : uint8_t {
  Add, Subtract, Multiply, Divide, Pow, Min, Max, Gate,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  And, Or, Xor,
};
// clang-format on

constexpr DType result_type(UnaryOp op, DType source) {
  return op == UnaryOp::IsNan || op == UnaryOp::IsFinite ? DType::Bool : source;
}
constexpr DType result_type(BinaryOp op, DType sources) {
  return op >= BinaryOp::Equal && op <= BinaryOp::GreaterEqual ? DType::Bool : sources;
}

/// Min and Max return NaN if any element is NaN.
enum class ReduceOp : uint8_t { Sum, Product, Min, Max };

}  // namespace weft::internal
