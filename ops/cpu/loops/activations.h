// Activation functions on one vector of floats. NaN stays NaN in all of them. Like lanes.h, this is
// read once for each instruction set.
#if defined(WEFT_ACTIVATIONS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_ACTIVATIONS_H
#undef WEFT_ACTIVATIONS_H
#else
#define WEFT_ACTIVATIONS_H
#endif

#include <numbers>

#include "weft/ops/cpu/loops/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {

template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float lowest, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(lowest);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(lowest));
  }
}

/// x86 gives its second operand if either is NaN, and other CPUs give the NaN.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
  return hn::Min(high, hn::Max(low, x));
}

/// `x` where `key` is above 0, else 0.
HWY_INLINE Vector gate(Vector x, Vector key) {
  return hn::IfThenElseZero(hn::Gt(key, splat(0)), x);
}

/// exp(x) for x <= 0, within 3e-7 of its size. What would be denormal is 0.
HWY_INLINE Vector decay(Vector x) {
  // Adding this leaves the nearest integer, with the exponent's bias, in the lowest bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Vector whole = hn::Sub(shifted, rounder);
  // ln 2 comes in two parts, the first of which multiplies exactly.
  const Vector rest =
      hn::MulAdd(whole, splat(2.12194440e-4F), hn::MulAdd(whole, splat(-0.693359375F), x));
  const Vector power = hn::BitCast(
      FloatTag(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<FloatTag>(), shifted)));
  const Vector fraction =
      polynomial(rest, 1.0F, 1.0F, 0.499991389F, 0.166668873F, 0.0418990788F, 8.3338444e-3F);
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87)), hn::Mul(fraction, power));
}

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector tail = decay(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, splat(0)), tail, splat(1)), hn::Add(tail, splat(1)));
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector tail = decay(hn::Mul(size, splat(-2)));
  const Vector far = hn::Div(hn::Sub(splat(1), tail), hn::Add(splat(1), tail));
  // Near zero that difference would cancel, and the series is short.
  const Vector near =
      hn::Mul(size, polynomial(hn::Mul(x, x), 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.2F)), near, far), x);
}

/// The normal distribution at a point.
struct Normal {
  /// By formula 26.2.17 of Abramowitz and Stegun, which is within 8e-8.
  HWY_INLINE explicit Normal(Vector x)
      : density(hn::Mul(decay(hn::Mul(hn::Mul(x, splat(-0.5F)), x)), splat(0.398942280F))) {
    const Vector t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.2316419F), splat(1)));
    const Vector tail = hn::Mul(
        hn::Mul(density, t),
        polynomial(t, 0.319381530F, -0.356563782F, 1.781477937F, -1.821255978F, 1.330274429F));
    below = hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
  }

  Vector density;
  Vector below;
};

HWY_INLINE Vector gelu(Vector x) { return hn::Mul(x, Normal(x).below); }

/// GELU's tanh form is x * sigmoid(u), where u is a cubic in x with these coefficients.
inline constexpr float kGeluLinear =
    2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
inline constexpr float kGeluCubic = kGeluLinear * 0.044715F;

HWY_INLINE Vector gelu_tanh(Vector x) {
  return hn::Mul(x, sigmoid(hn::Mul(x, polynomial(hn::Mul(x, x), kGeluLinear, kGeluCubic))));
}

HWY_INLINE Vector swish(Vector x) { return hn::Mul(x, sigmoid(x)); }

HWY_INLINE Vector hard_swish(Vector x) {
  return hn::Mul(x, clamp(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), splat(0), splat(1)));
}

/// These take a gradient back through the activation whose result was `y`.
HWY_INLINE Vector through_sigmoid(Vector gradient, Vector y) {
  return hn::Mul(gradient, hn::NegMulAdd(y, y, y));
}
HWY_INLINE Vector through_tanh(Vector gradient, Vector y) {
  return hn::Mul(gradient, hn::NegMulAdd(y, y, splat(1)));
}

}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
