// Mathematical functions of arrays of numbers, element by element. For other types, use `map`.
#pragma once

#include "weft/core/array/arithmetic.h"

namespace weft {

auto abs(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Abs>(x); }
auto sign(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Sign>(x); }
auto square(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Square>(x); }
auto relu(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Relu>(x); }
auto floor(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Floor>(x); }
auto ceil(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Ceil>(x); }
/// Halves go to the even neighbour.
auto round(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::Round>(x); }
auto is_nan(const NumberArray auto& x) { return detail::transform<detail::UnaryOp::IsNan>(x); }
auto is_finite(const NumberArray auto& x) {
  return detail::transform<detail::UnaryOp::IsFinite>(x);
}

auto sqrt(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Sqrt>(x); }
auto exp(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Exp>(x); }
auto expm1(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Expm1>(x); }
auto log(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Log>(x); }
auto log1p(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Log1p>(x); }
auto erf(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Erf>(x); }
auto sin(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Sin>(x); }
auto cos(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Cos>(x); }
auto tan(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Tan>(x); }
auto asin(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Asin>(x); }
auto acos(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Acos>(x); }
auto atan(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Atan>(x); }
auto sinh(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Sinh>(x); }
auto cosh(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Cosh>(x); }
auto tanh(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Tanh>(x); }
auto asinh(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Asinh>(x); }
auto acosh(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Acosh>(x); }
auto atanh(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Atanh>(x); }
auto sigmoid(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Sigmoid>(x); }
/// log(1 + exp(x)), without overflow.
auto softplus(const FloatArray auto& x) { return detail::transform<detail::UnaryOp::Softplus>(x); }

template <typename L, Operand<L> R>
  requires Element<detail::CommonElement<L, R>>
auto pow(const L& base, const R& exponent) {
  return detail::combine<detail::BinaryOp::Pow>(base, exponent, nullptr);
}
/// NaN if either is NaN.
template <typename L, Operand<L> R>
auto minimum(const L& left, const R& right) {
  const auto least = [](const auto& a, const auto& b) { return b < a ? b : a; };
  return detail::combine<detail::BinaryOp::Min>(left, right, least);
}
template <typename L, Operand<L> R>
auto maximum(const L& left, const R& right) {
  const auto greatest = [](const auto& a, const auto& b) { return a < b ? b : a; };
  return detail::combine<detail::BinaryOp::Max>(left, right, greatest);
}
/// `high` wins where the bounds cross.
template <AnyArray Array, Operand<Array> Low, Operand<Array> High>
auto clip(const Array& x, const Low& low, const High& high) {
  return minimum(maximum(x, low), high);
}

/// `chosen` where the condition holds and `otherwise` elsewhere. All three broadcast.
template <typename L, Operand<L> R>
auto where(const NdArray<const bool>& condition, const L& chosen, const R& otherwise) {
  using T = detail::CommonElement<L, R>;
  const auto& first = detail::as_array<T>(chosen);
  const auto& second = detail::as_array<T>(otherwise);
  if constexpr (Element<T>) {
    return NdArray<T>(detail::select(condition, first, second));
  } else {
    const auto both = detail::broadcast_zip(
        first, second, [](const T& a, const T& b) { return std::pair(&a, &b); });
    return detail::broadcast_zip(
        condition, both, [](bool holds, auto pair) { return holds ? *pair.first : *pair.second; });
  }
}
/// Two numbers give an array of their common type.
template <Element L, Element R>
auto where(const NdArray<const bool>& condition, L chosen, R otherwise) {
  return where(condition, scalar_of<std::common_type_t<L, R>>(chosen), otherwise);
}

/// The tolerances of `allclose`.
struct Closeness {
  double relative = 1e-5;
  double absolute = 1e-8;
  bool equal_nan = false;
};

/// Whether |value - reference| <= absolute + relative * |reference| everywhere, as in NumPy. The
/// two broadcast, and may have different element types.
bool allclose(const NumberArray auto& value, const NumberArray auto& reference,
              const Closeness& closeness = {}) {
  return detail::all_close(value, reference, closeness.relative, closeness.absolute,
                           closeness.equal_nan);
}

}  // namespace weft
