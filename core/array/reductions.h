// Reductions of arrays of numbers.
//
// Given only an array, each returns one number. Given axes too, it returns an array without them,
// or with size 1 on them if `keep_axes` is set. Results do not depend on the number of threads.
#pragma once

#include "weft/core/array/array.h"

namespace weft {

namespace detail {

/// As in NumPy, integers are summed in 64 bits and averaged in double.
template <typename T>
using SumType = std::conditional_t<
    !std::integral<T>, T,
    std::conditional_t<std::is_signed_v<T> || std::same_as<T, bool>, int64_t, uint64_t>>;
template <typename T>
using MeanType = std::conditional_t<std::integral<T>, double, T>;

template <typename Result>
NdArray<Result> reduce_as(ReduceOp op, const Tensor& source, const Axes& axes, bool keep_axes) {
  return NdArray<Result>(reduce(op, source.cast(dtype_of<Result>()), axes.values, keep_axes));
}

}  // namespace detail

template <NumberArray Array>
auto sum(const Array& x, const Axes& axes, bool keep_axes = false) {
  using Result = detail::SumType<typename Array::value_type>;
  return detail::reduce_as<Result>(detail::ReduceOp::Sum, x, axes, keep_axes);
}
auto sum(const NumberArray auto& x) { return sum(x, Axes()).item(); }

template <NumberArray Array>
auto product(const Array& x, const Axes& axes, bool keep_axes = false) {
  using Result = detail::SumType<typename Array::value_type>;
  return detail::reduce_as<Result>(detail::ReduceOp::Product, x, axes, keep_axes);
}
auto product(const NumberArray auto& x) { return product(x, Axes()).item(); }

/// NaN if any element is NaN. Throws InvalidArgument if there are none.
template <NumberArray Array>
auto min(const Array& x, const Axes& axes, bool keep_axes = false) {
  return detail::reduce_as<typename Array::value_type>(detail::ReduceOp::Min, x, axes, keep_axes);
}
auto min(const NumberArray auto& x) { return min(x, Axes()).item(); }

template <NumberArray Array>
auto max(const Array& x, const Axes& axes, bool keep_axes = false) {
  return detail::reduce_as<typename Array::value_type>(detail::ReduceOp::Max, x, axes, keep_axes);
}
auto max(const NumberArray auto& x) { return max(x, Axes()).item(); }

/// Whether some element is not zero, and whether none is.
template <NumberArray Array>
auto any(const Array& x, const Axes& axes, bool keep_axes = false) {
  return detail::reduce_as<bool>(detail::ReduceOp::Sum, x, axes, keep_axes);
}
auto any(const NumberArray auto& x) { return any(x, Axes()).item(); }

template <NumberArray Array>
auto all(const Array& x, const Axes& axes, bool keep_axes = false) {
  return detail::reduce_as<bool>(detail::ReduceOp::Product, x, axes, keep_axes);
}
auto all(const NumberArray auto& x) { return all(x, Axes()).item(); }

template <NumberArray Array>
auto mean(const Array& x, const Axes& axes, bool keep_axes = false) {
  using Result = detail::MeanType<typename Array::value_type>;
  return NdArray<Result>(detail::mean(x, axes.values, keep_axes));
}
auto mean(const NumberArray auto& x) { return mean(x, Axes()).item(); }

/// The squared deviations are divided by their number less `correction`, NumPy's `ddof`.
template <NumberArray Array>
auto variance(const Array& x, const Axes& axes, bool keep_axes = false, int64_t correction = 0) {
  using Result = detail::MeanType<typename Array::value_type>;
  return NdArray<Result>(detail::variance(x, axes.values, keep_axes, correction));
}
auto variance(const NumberArray auto& x) { return variance(x, Axes()).item(); }

/// The position of the first NaN, else of the first extreme; without an axis, in row-major order.
NdArray<int64_t> argmin(const NumberArray auto& x, int64_t axis, bool keep_axis = false) {
  return NdArray<int64_t>(detail::find_extreme(detail::ReduceOp::Min, x, axis, keep_axis));
}
int64_t argmin(const NumberArray auto& x) { return detail::find_extreme(detail::ReduceOp::Min, x); }

NdArray<int64_t> argmax(const NumberArray auto& x, int64_t axis, bool keep_axis = false) {
  return NdArray<int64_t>(detail::find_extreme(detail::ReduceOp::Max, x, axis, keep_axis));
}
int64_t argmax(const NumberArray auto& x) { return detail::find_extreme(detail::ReduceOp::Max, x); }

}  // namespace weft
