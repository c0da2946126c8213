// Operators on arrays, element by element.
//
// Operands broadcast as in NumPy, and either may be a scalar. Two arrays must have one element
// type: nothing is promoted. Numbers take the vector path; other types use their own operators.
// Integers wrap on overflow, and their division rounds toward zero and throws for a zero divisor.
#pragma once

#include <functional>

#include "weft/core/array/factories.h"

namespace weft {

/// At least one of the two is an array, and the other is an array or a scalar of its element type.
template <typename R, typename L>
concept Operand = (AnyArray<L> && OperandFor<R, typename L::value_type>) ||
                  (AnyArray<R> && OperandFor<L, typename R::value_type>);

namespace detail {

template <typename T>
concept Writable = !std::is_const_v<T>;

template <typename L, typename R>
using CommonElement = std::conditional_t<AnyArray<L>, L, R>::value_type;

/// An array as it is; a scalar as an array of rank 0.
template <typename T, typename X>
decltype(auto) as_array(const X& operand) {
  if constexpr (ScalarFor<X, T>) {
    return scalar_of(to_element<T>(operand));
  } else {
    return operand;
  }
}

template <typename Left, typename Right, typename Function>
auto broadcast_zip(const NdArray<Left>& left, const NdArray<Right>& right,
                   const Function& function) {
  const Shape shape = broadcast_shapes(left.shape(), right.shape());
  return zip(left.broadcast_to(shape), right.broadcast_to(shape), function);
}

/// `function` serves the element types that the library has no loop for.
template <BinaryOp kOp, typename L, typename R, typename Function>
auto combine(const L& left, const R& right, [[maybe_unused]] Function function) {
  using T = CommonElement<L, R>;
  if constexpr (Element<T>) {
    using Result = std::conditional_t<result_type(kOp, dtype_of<T>()) == DType::Bool, bool, T>;
    return NdArray<Result>(detail::apply(kOp, as_array<T>(left), as_array<T>(right)));
  } else {
    return broadcast_zip(as_array<T>(left), as_array<T>(right), function);
  }
}

template <BinaryOp kOp, typename T, typename R, typename Function>
void update(const NdArray<T>& left, const R& right, Function function) {
  if constexpr (Element<T>) {
    if (left.dimensions().strides()) return apply_in_place(kOp, left, as_array<T>(right));
  }
  left.copy_from(combine<kOp>(left, right, function));
}

template <UnaryOp kOp, NumberArray Array>
auto transform(const Array& array) {
  using T = Array::value_type;
  using Result = std::conditional_t<result_type(kOp, dtype_of<T>()) == DType::Bool, bool, T>;
  return NdArray<Result>(detail::apply(kOp, array));
}

}  // namespace detail

template <typename L, Operand<L> R>
auto operator+(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Add>(left, right, std::plus());
}
template <typename L, Operand<L> R>
auto operator-(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Subtract>(left, right, std::minus());
}
template <typename L, Operand<L> R>
auto operator*(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Multiply>(left, right, std::multiplies());
}
template <typename L, Operand<L> R>
auto operator/(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Divide>(left, right, std::divides());
}

/// The same view.
template <typename T>
NdArray<T> operator+(const NdArray<T>& array) {
  return array;
}
template <AnyArray Array>
auto operator-(const Array& array) {
  if constexpr (NumberArray<Array>) {
    return detail::transform<detail::UnaryOp::Negate>(array);
  } else {
    return array.map(std::negate());
  }
}

// These write through the view on the left, which the right may overlap and must broadcast to.

template <detail::Writable T, OperandFor<T> R>
NdArray<T> operator+=(const NdArray<T>& left, const R& right) {
  detail::update<detail::BinaryOp::Add>(left, right, std::plus());
  return left;
}
template <detail::Writable T, OperandFor<T> R>
NdArray<T> operator-=(const NdArray<T>& left, const R& right) {
  detail::update<detail::BinaryOp::Subtract>(left, right, std::minus());
  return left;
}
template <detail::Writable T, OperandFor<T> R>
NdArray<T> operator*=(const NdArray<T>& left, const R& right) {
  detail::update<detail::BinaryOp::Multiply>(left, right, std::multiplies());
  return left;
}
template <detail::Writable T, OperandFor<T> R>
NdArray<T> operator/=(const NdArray<T>& left, const R& right) {
  detail::update<detail::BinaryOp::Divide>(left, right, std::divides());
  return left;
}

// Comparisons give arrays of bool. `==` compares whole arrays.

template <typename L, Operand<L> R>
auto equal(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Equal>(left, right, std::equal_to());
}
template <typename L, Operand<L> R>
auto not_equal(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::NotEqual>(left, right, std::not_equal_to());
}
template <typename L, Operand<L> R>
auto operator<(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Less>(left, right, std::less());
}
template <typename L, Operand<L> R>
auto operator<=(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::LessEqual>(left, right, std::less_equal());
}
template <typename L, Operand<L> R>
auto operator>(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Greater>(left, right, std::greater());
}
template <typename L, Operand<L> R>
auto operator>=(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::GreaterEqual>(left, right, std::greater_equal());
}

// Logical on bool, and bit by bit on integers.

template <typename L, Operand<L> R>
auto operator&(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::And>(left, right, std::bit_and());
}
template <typename L, Operand<L> R>
auto operator|(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Or>(left, right, std::bit_or());
}
template <typename L, Operand<L> R>
auto operator^(const L& left, const R& right) {
  return detail::combine<detail::BinaryOp::Xor>(left, right, std::bit_xor());
}
template <NumberArray Array>
  requires std::integral<typename Array::value_type>
auto operator~(const Array& array) {
  return detail::transform<detail::UnaryOp::Not>(array);
}
template <typename Bool>
  requires std::same_as<const Bool, const bool>
NdArray<bool> operator!(const NdArray<Bool>& mask) {
  return ~mask;
}

}  // namespace weft
