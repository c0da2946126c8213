// ScalarAlgebra<T>: the algebra of a number type, or of any type that has the operators of one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/core/algebra/algebra.h"
#include "weft/core/array/scalars.h"
#include "weft/core/loops/operations.h"

namespace weft {
namespace detail {

/// The operation of that name, if the library's loops have it for `dtype`.
std::optional<internal::UnaryOp> unary_op_named(std::string_view name, DType dtype);
std::optional<internal::BinaryOp> binary_op_named(std::string_view name, DType dtype);
/// Run those loops on one element, which they overwrite.
void apply_to_element(internal::UnaryOp op, DType dtype, void* x);
void apply_to_element(internal::BinaryOp op, DType dtype, void* left, const void* right);
/// "pi" and "e".
std::optional<double> constant_named(std::string_view name);

/// The function of that name in T's own namespace, as std has them for std::complex.
template <typename T>
std::function<T(const T&)> own_function(std::string_view name) {
  std::function<T(const T&)> found;
  const auto offer = [&]<typename Function>(std::string_view offered, Function function) {
    if constexpr (std::is_invocable_r_v<T, Function, const T&>) {
      if (offered == name) found = function;
    }
  };
  offer("sin", [](const auto& x) -> decltype(sin(x)) { return sin(x); });
  offer("cos", [](const auto& x) -> decltype(cos(x)) { return cos(x); });
  offer("tan", [](const auto& x) -> decltype(tan(x)) { return tan(x); });
  offer("asin", [](const auto& x) -> decltype(asin(x)) { return asin(x); });
  offer("acos", [](const auto& x) -> decltype(acos(x)) { return acos(x); });
  offer("atan", [](const auto& x) -> decltype(atan(x)) { return atan(x); });
  offer("sinh", [](const auto& x) -> decltype(sinh(x)) { return sinh(x); });
  offer("cosh", [](const auto& x) -> decltype(cosh(x)) { return cosh(x); });
  offer("tanh", [](const auto& x) -> decltype(tanh(x)) { return tanh(x); });
  offer("asinh", [](const auto& x) -> decltype(asinh(x)) { return asinh(x); });
  offer("acosh", [](const auto& x) -> decltype(acosh(x)) { return acosh(x); });
  offer("atanh", [](const auto& x) -> decltype(atanh(x)) { return atanh(x); });
  offer("exp", [](const auto& x) -> decltype(exp(x)) { return exp(x); });
  offer("sqrt", [](const auto& x) -> decltype(sqrt(x)) { return sqrt(x); });
  offer("abs", [](const auto& x) -> decltype(abs(x)) { return abs(x); });
  offer(name == "ln" ? "ln" : "log", [](const auto& x) -> decltype(log(x)) { return log(x); });
  return found;
}

template <typename T>
std::function<T(const T&, const T&)> own_power() {
  if constexpr (requires(const T& x) {
                  { pow(x, x) } -> std::convertible_to<T>;
                }) {
    return [](const T& base, const T& exponent) { return pow(base, exponent); };
  }
  return {};
}

/// Whether a fraction keeps its value as a T, which braces check by refusing to narrow it.
template <typename T>
concept HoldsFractions = FloatElement<T> || requires(float fraction) { T{fraction}; };

}  // namespace detail

/// A Field for floats and for types with `/`; a Ring for integers, which wrap on overflow.
template <typename T>
class ScalarAlgebra : public Algebra<ScalarAlgebra<T>, T> {
  using Base = Algebra<ScalarAlgebra<T>, T>;

 public:
  std::string name() const {
    if constexpr (Element<T>) return join_text("the algebra of ", dtype_of<T>());
    return Base::name();
  }
  T zero() const { return T(0); }
  T one() const { return T(1); }
  T add(const T& left, const T& right) const { return combine(left, right, std::plus()); }
  T subtract(const T& left, const T& right) const { return combine(left, right, std::minus()); }
  T multiply(const T& left, const T& right) const {
    return combine(left, right, std::multiplies());
  }
  T negate(const T& x) const {
    if constexpr (std::integral<T>) {
      return subtract(zero(), x);
    } else {
      return T(-x);
    }
  }
  T divide(const T& left, const T& right) const
    requires(!std::integral<T>) && std::invocable<std::divides<>, T, T>
  {
    return T(left / right);
  }

  T number(double value) const {
    if constexpr (std::integral<T>) {
      return detail::to_element<T>(this->require_whole(value, "the number "));
    } else if constexpr (detail::HoldsFractions<T>) {
      return T(value);
    } else {
      return Base::number(value);
    }
  }
  std::optional<T> find_symbol(std::string_view symbol) const {
    const std::optional<double> value = detail::constant_named(symbol);
    return value && detail::HoldsFractions<T> ? std::optional(number(*value)) : std::nullopt;
  }

  Base::UnaryFunction find_unary_function(std::string_view operation) const {
    if constexpr (Element<T>) {
      const auto op = detail::unary_op_named(operation, dtype_of<T>());
      if (!op) return {};
      return [op](T x) {
        detail::apply_to_element(*op, dtype_of<T>(), &x);
        return x;
      };
    } else {
      return detail::own_function<T>(operation);
    }
  }
  Base::BinaryFunction find_binary_function(std::string_view operation) const {
    if constexpr (Element<T>) {
      const auto op = detail::binary_op_named(operation, dtype_of<T>());
      if (!op) return {};
      return [op](T left, const T& right) {
        detail::apply_to_element(*op, dtype_of<T>(), &left, &right);
        return left;
      };
    } else {
      return operation == "pow" ? detail::own_power<T>() : nullptr;
    }
  }

 private:
  /// Integers go through unsigned arithmetic, whose overflow is defined.
  template <typename Operator>
  static T combine(const T& left, const T& right, Operator own) {
    if constexpr (std::integral<T>) {
      return static_cast<T>(own(static_cast<uint64_t>(left), static_cast<uint64_t>(right)));
    } else {
      return T(own(left, right));
    }
  }
};

}  // namespace weft
