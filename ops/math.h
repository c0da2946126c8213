// Element-wise arithmetic and reductions on graph values. Operands broadcast as in NumPy, and must
// have one element type: nothing is promoted. Where either may be a number, not both may.
#pragma once

#include "weft/ops/value.h"

namespace weft {

Value operator+(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator-(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator*(const ValueOrNumber& left, const ValueOrNumber& right);
/// Integers divide towards zero.
Value operator/(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator-(Value x);
inline Value& operator+=(Value& left, const ValueOrNumber& right) { return left = left + right; }
inline Value& operator-=(Value& left, const ValueOrNumber& right) { return left = left - right; }
inline Value& operator*=(Value& left, const ValueOrNumber& right) { return left = left * right; }
inline Value& operator/=(Value& left, const ValueOrNumber& right) { return left = left / right; }
Value pow(const ValueOrNumber& base, const ValueOrNumber& exponent);
/// NaN if either is NaN. Where the two are equal, `left` gets the gradient.
Value minimum(const ValueOrNumber& left, const ValueOrNumber& right);
Value maximum(const ValueOrNumber& left, const ValueOrNumber& right);
/// The gradient passes at both bounds.
Value clip(Value x, double low, double high);

// As the functions of arrays with the same names.
Value abs(Value x);
Value sign(Value x);
Value square(Value x);
Value sqrt(Value x);
Value floor(Value x);
Value ceil(Value x);
/// Halves go to the even neighbour.
Value round(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value erf(Value x);
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);
Value sigmoid(Value x);
/// log(1 + exp(x)), without overflow.
Value softplus(Value x);
Value relu(Value x);

// Comparisons give bool.
Value operator<(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator<=(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator>(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator>=(const ValueOrNumber& left, const ValueOrNumber& right);
Value equal(const ValueOrNumber& left, const ValueOrNumber& right);
Value not_equal(const ValueOrNumber& left, const ValueOrNumber& right);

// Logical on bool, and bit by bit on integers. `!` takes only bool.
Value operator&(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator|(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator^(const ValueOrNumber& left, const ValueOrNumber& right);
Value operator~(Value x);
Value operator!(Value x);

/// `chosen` where the condition holds and `otherwise` elsewhere. Two numbers give f32.
Value where(Value condition, const ValueOrNumber& chosen, const ValueOrNumber& otherwise);

/// Converts as `Tensor::cast` does.
Value cast(Value x, DType dtype);
/// `x`, treated as a constant when differentiating.
Value stop_gradient(Value x);
/// The gradient of the sum of `y` with respect to `x`, from which `y` must be computed, in this
/// vertex or in those before it. It has the shape of `x`, and can be differentiated in turn.
Value gradient(Value y, Value x);

// These have the shape and the element type of `x`.
Value full_like(Value x, double number);
Value zeros_like(Value x);
Value ones_like(Value x);
/// f32 with a new last axis of `count`, which is 1 at each class number and 0 elsewhere. A number
/// outside 0..count-1 throws OutOfRange when the graph runs.
Value one_hot(Value classes, int64_t count);
/// The running totals along an axis.
Value cumsum(Value x, int64_t axis);

// Reductions over the given axes; none means all. With `keep_axes` they stay, with size 1.
Value sum(Value x, const Axes& axes = {}, bool keep_axes = false);
Value mean(Value x, const Axes& axes = {}, bool keep_axes = false);
/// Equal extremes share the gradient evenly.
Value max(Value x, const Axes& axes = {}, bool keep_axes = false);
Value min(Value x, const Axes& axes = {}, bool keep_axes = false);
/// The squared deviations are divided by their number less `correction`; PyTorch's is 1.
Value variance(Value x, const Axes& axes = {}, bool keep_axes = false, int64_t correction = 0);
/// log(sum(exp(x))), without overflow.
Value logsumexp(Value x, const Axes& axes = {}, bool keep_axes = false);

/// The i64 position of the first NaN, else of the first extreme; without an axis, in row-major
/// order.
Value argmax(Value x, int64_t axis, bool keep_axis = false);
Value argmax(Value x);
Value argmin(Value x, int64_t axis, bool keep_axis = false);
Value argmin(Value x);

}  // namespace weft
