// ArrayAlgebra: the algebra of arrays whose elements belong to another algebra.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/core/algebra/features.h"
#include "weft/core/algebra/scalar_algebra.h"
#include "weft/core/array/arithmetic.h"

namespace weft {

/// Works element by element, broadcasts, and is a Field if `Elements` is. Every operation returns a
/// new array. The ScalarAlgebra of a number type takes the vector path.
template <Ring Elements>
class ArrayAlgebra
    : public Algebra<ArrayAlgebra<Elements>, NdArray<typename Elements::value_type>> {
  using T = Elements::value_type;
  using Array = NdArray<T>;
  using Input = NdArray<const T>;
  using Base = Algebra<ArrayAlgebra, Array>;
  using Op = detail::BinaryOp;
  static constexpr bool kVectorised = Element<T> && std::same_as<Elements, ScalarAlgebra<T>>;

 public:
  /// `shape` is that of `zero`, `one`, numbers and symbols. The default, a scalar's, suits any
  /// array.
  explicit ArrayAlgebra(Elements elements = Elements(), const Shape& shape = {})
      : elements_(std::move(elements)), shape_(shape) {}

  const Elements& element_algebra() const { return elements_; }
  std::string name() const { return elements_.name(); }

  Array zero() const { return full(shape_, elements_.zero()); }
  Array one() const { return full(shape_, elements_.one()); }
  Array number(double value) const { return full(shape_, elements_.number(value)); }

  // Either operand may be a single element.

  template <OperandFor<T> L, OperandFor<T> R>
  Array add(const L& left, const R& right) const {
    return combine(Op::Add, left, right,
                   [&](const T& a, const T& b) { return elements_.add(a, b); });
  }
  template <OperandFor<T> L, OperandFor<T> R>
  Array subtract(const L& left, const R& right) const {
    return combine(Op::Subtract, left, right,
                   [&](const T& a, const T& b) { return elements_.subtract(a, b); });
  }
  template <OperandFor<T> L, OperandFor<T> R>
  Array multiply(const L& left, const R& right) const {
    return combine(Op::Multiply, left, right,
                   [&](const T& a, const T& b) { return elements_.multiply(a, b); });
  }
  template <OperandFor<T> L, OperandFor<T> R>
    requires Field<Elements>
  Array divide(const L& left, const R& right) const {
    return combine(Op::Divide, left, right,
                   [&](const T& a, const T& b) { return elements_.divide(a, b); });
  }
  Array negate(const Input& x) const {
    if constexpr (kVectorised) return -x;
    return x.map([&](const T& value) { return elements_.negate(value); });
  }
  Array power(const Array& x, double exponent) const {
    if constexpr (kVectorised) return Base::power(x, exponent);
    return x.map([&](const T& value) { return elements_.power(value, exponent); });
  }

  /// The array of `function(coordinates)`. Like the next three, it keeps the element type.
  Array structure_nd(const Shape& shape, auto function) const {
    return from_function(shape, [&](const AxisVector& at) -> T { return function(at); });
  }
  Array map(const Input& x, auto function) const {
    return x.map([&](const T& value) -> T { return function(value); });
  }
  Array map_indexed(const Input& x, auto function) const {
    return x.map_indexed(
        [&](const AxisVector& at, const T& value) -> T { return function(at, value); });
  }
  /// The shapes must be the same.
  Array zip(const Input& left, const Input& right, auto function) const {
    return weft::zip(left, right, [&](const T& a, const T& b) -> T { return function(a, b); });
  }
  /// Turns a function of one element into a function of arrays.
  Base::UnaryFunction lift(const auto& function) const {
    return [algebra = *this, function](const Array& x) { return algebra.map(x, function); };
  }

  /// Both share the elements.
  Array wrap(const Tensor& tensor) const { return Array(tensor); }
  Tensor unwrap(const Array& x) const { return x; }

  /// Empty if the array does not have that feature, or `Feature` is not one.
  template <typename Feature>
  std::optional<Feature> get_feature(const Input& x) const {
    if constexpr (requires { Feature::of(x); }) return Feature::of(x);
    return std::nullopt;
  }

  std::optional<Array> find_symbol(std::string_view symbol) const {
    const std::optional<T> value = elements_.find_symbol(symbol);
    return value ? std::optional(full(shape_, *value)) : std::nullopt;
  }
  Base::UnaryFunction find_unary_function(std::string_view operation) const {
    if constexpr (kVectorised) {
      const auto op = detail::unary_op_named(operation, dtype_of<T>());
      if (op) return [op](const Array& x) { return Array(detail::apply(*op, x)); };
    } else if (const auto function = elements_.find_unary_function(operation)) {
      return lift(function);
    }
    return {};
  }
  Base::BinaryFunction find_binary_function(std::string_view operation) const {
    if constexpr (kVectorised) {
      const auto op = detail::binary_op_named(operation, dtype_of<T>());
      if (op)
        return [op](const Array& x, const Array& y) { return Array(detail::apply(*op, x, y)); };
    } else if (const auto function = elements_.find_binary_function(operation)) {
      return [function](const Array& x, const Array& y) {
        return detail::broadcast_zip(x, y, function);
      };
    }
    return {};
  }

 private:
  static Array combine([[maybe_unused]] Op op, const auto& left, const auto& right,
                       [[maybe_unused]] auto function) {
    if constexpr (kVectorised) {
      return Array(detail::apply(op, detail::as_array<T>(left), detail::as_array<T>(right)));
    } else {
      return detail::broadcast_zip(detail::as_array<T>(left), detail::as_array<T>(right), function);
    }
  }

  Elements elements_;
  Shape shape_;
};

/// The algebra of arrays of a type that brings its own arithmetic: `ArraysOf<float>()`.
template <typename T>
using ArraysOf = ArrayAlgebra<ScalarAlgebra<T>>;

}  // namespace weft
