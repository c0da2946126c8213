// Arithmetic and reductions on Tensors, as arrays have them. For anything more, view the tensor as
// an NdArray. Operands broadcast, and must have one element type. Each result is a new tensor.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/core/array/kernels.h"

namespace weft {

/// A Tensor itself, and not an array that would convert to one.
template <typename T>
concept PlainTensor = std::same_as<T, Tensor>;

/// Two tensors, or a tensor and a number in either order.
template <typename R, typename L>
concept TensorOperand = (PlainTensor<L> && (PlainTensor<R> || std::is_arithmetic_v<R>)) ||
                        (std::is_arithmetic_v<L> && PlainTensor<R>);

namespace detail {

/// `number` in the type of `beside`. Throws InvalidArgument if an integer type cannot hold it.
Tensor scalar_beside(const Tensor& number, const Tensor& beside);
/// Throws InvalidArgument if the element types differ.
Tensor combine_tensors(BinaryOp op, const Tensor& left, const Tensor& right);
/// Integers are summed in 64 bits.
Tensor sum_of_tensor(const Tensor& x, const Axes& axes, bool keep_axes);

template <typename L, typename R>
Tensor combine_operands(BinaryOp op, const L& left, const R& right) {
  if constexpr (!PlainTensor<L>) {
    return combine_tensors(op, scalar_beside(Tensor::scalar(left), right), right);
  } else if constexpr (!PlainTensor<R>) {
    return combine_tensors(op, left, scalar_beside(Tensor::scalar(right), left));
  } else {
    return combine_tensors(op, left, right);
  }
}

}  // namespace detail

template <typename L, TensorOperand<L> R>
Tensor operator+(const L& left, const R& right) {
  return detail::combine_operands(detail::BinaryOp::Add, left, right);
}
template <typename L, TensorOperand<L> R>
Tensor operator-(const L& left, const R& right) {
  return detail::combine_operands(detail::BinaryOp::Subtract, left, right);
}
template <typename L, TensorOperand<L> R>
Tensor operator*(const L& left, const R& right) {
  return detail::combine_operands(detail::BinaryOp::Multiply, left, right);
}
template <typename L, TensorOperand<L> R>
Tensor operator/(const L& left, const R& right) {
  return detail::combine_operands(detail::BinaryOp::Divide, left, right);
}
Tensor operator-(const PlainTensor auto& x) { return detail::apply(detail::UnaryOp::Negate, x); }

// Over the given axes; none means all, which gives a tensor of rank 0.

Tensor sum(const PlainTensor auto& x, const Axes& axes = {}, bool keep_axes = false) {
  return detail::sum_of_tensor(x, axes, keep_axes);
}
Tensor mean(const PlainTensor auto& x, const Axes& axes = {}, bool keep_axes = false) {
  return detail::mean(x, axes.values, keep_axes);
}
Tensor min(const PlainTensor auto& x, const Axes& axes = {}, bool keep_axes = false) {
  return detail::reduce(detail::ReduceOp::Min, x, axes.values, keep_axes);
}
Tensor max(const PlainTensor auto& x, const Axes& axes = {}, bool keep_axes = false) {
  return detail::reduce(detail::ReduceOp::Max, x, axes.values, keep_axes);
}

/// The position of the first NaN, else of the first extreme; without an axis, in row-major order.
Tensor argmin(const PlainTensor auto& x, int64_t axis, bool keep_axis = false) {
  return detail::find_extreme(detail::ReduceOp::Min, x, axis, keep_axis);
}
int64_t argmin(const PlainTensor auto& x) { return detail::find_extreme(detail::ReduceOp::Min, x); }
Tensor argmax(const PlainTensor auto& x, int64_t axis, bool keep_axis = false) {
  return detail::find_extreme(detail::ReduceOp::Max, x, axis, keep_axis);
}
int64_t argmax(const PlainTensor auto& x) { return detail::find_extreme(detail::ReduceOp::Max, x); }

}  // namespace weft
