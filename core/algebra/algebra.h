// Algebra: an object that holds the operations on some kind of value, and finds them by name.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/error.h"

namespace weft {

template <typename Derived, typename T>
class Algebra;

/// An Algebra whose values can be added, negated and multiplied.
template <typename A>
concept Ring = std::derived_from<A, Algebra<A, typename A::value_type>> &&
               requires(const A& algebra, const A::value_type& x) {
                 { algebra.zero() } -> std::same_as<typename A::value_type>;
                 { algebra.one() } -> std::same_as<typename A::value_type>;
                 { algebra.add(x, x) } -> std::same_as<typename A::value_type>;
                 { algebra.negate(x) } -> std::same_as<typename A::value_type>;
                 { algebra.multiply(x, x) } -> std::same_as<typename A::value_type>;
               };

/// A Ring that also divides.
template <typename A>
concept Field = Ring<A> && requires(const A& algebra, const A::value_type& x) {
  { algebra.divide(x, x) } -> std::same_as<typename A::value_type>;
};

namespace detail {

/// Empty unless `value` is a whole number that a double tells from its neighbours.
std::optional<int64_t> whole_number(double value);

/// `start` combined `count` times with `x`, by doubling.
template <typename T, typename Combine>
T repeat(T start, T x, int64_t count, const Combine& combine) {
  for (; count > 0; count /= 2) {
    if (count % 2 != 0) start = combine(start, x);
    if (count > 1) x = combine(x, x);
  }
  return start;
}

}  // namespace detail

/// The base of every algebra. Derive from it and define what Ring or Field asks for; the rest
/// follows. Names are case-sensitive, and an unknown one throws InvalidArgument.
template <typename Derived, typename T>
class Algebra {  // NOLINT(bugprone-crtp-constructor-accessibility): derived aggregates need it.
 public:
  using value_type = T;
  using UnaryFunction = std::function<T(const T&)>;
  using BinaryFunction = std::function<T(const T&, const T&)>;

  // Defaults, which a derived algebra may replace.

  /// What error messages call it.
  std::string name() const { return Field<Derived> ? "this field" : "this ring"; }
  T subtract(const T& left, const T& right) const { return self().add(left, self().negate(right)); }
  /// The value that a number stands for: by default, a whole number of ones.
  T number(double value) const {
    const int64_t count = require_whole(value, "the number ");
    const T unit = count < 0 ? self().negate(self().one()) : self().one();
    const auto add = [&](const T& a, const T& b) { return self().add(a, b); };
    return detail::repeat(self().zero(), unit, count < 0 ? -count : count, add);
  }
  /// The function "pow" if there is one; else repeated multiplication, for a whole exponent.
  T power(const T& x, double exponent) const {
    const BinaryFunction function = self().find_binary_function("pow");
    if (function && (Field<Derived> || exponent >= 0)) return function(x, self().number(exponent));
    const int64_t count = require_whole(exponent, "the exponent ");
    if (count < 0) return binary_operation("/", self().one(), power(x, -exponent));
    const auto multiply = [&](const T& a, const T& b) { return self().multiply(a, b); };
    return detail::repeat(self().one(), x, count, multiply);
  }
  /// Operations other than + - * /. Empty for an unknown name.
  UnaryFunction find_unary_function(std::string_view /*name*/) const { return {}; }
  BinaryFunction find_binary_function(std::string_view /*name*/) const { return {}; }
  /// A constant, such as "pi".
  std::optional<T> find_symbol(std::string_view /*name*/) const { return std::nullopt; }

  // Operations by name. The functions hold a copy of the algebra.

  UnaryFunction unary_operation_function(std::string_view operation) const {
    if (operation == "+") return [](const T& x) { return x; };
    if (operation == "-") return [algebra = self()](const T& x) { return algebra.negate(x); };
    if (UnaryFunction function = self().find_unary_function(operation)) return function;
    throw InvalidArgument(self().name(), " has no unary operation '", operation, "'");
  }
  BinaryFunction binary_operation_function(std::string_view operation) const {
    const Derived& a = self();
    if (operation == "+") return [a](const T& x, const T& y) { return a.add(x, y); };
    if (operation == "-") return [a](const T& x, const T& y) { return a.subtract(x, y); };
    if (operation == "*") return [a](const T& x, const T& y) { return a.multiply(x, y); };
    if constexpr (Field<Derived>) {
      if (operation == "/") return [a](const T& x, const T& y) { return a.divide(x, y); };
    }
    if (BinaryFunction function = a.find_binary_function(operation)) return function;
    throw InvalidArgument(a.name(), " has no binary operation '", operation, "'");
  }
  T unary_operation(std::string_view operation, const T& x) const {
    return unary_operation_function(operation)(x);
  }
  T binary_operation(std::string_view operation, const T& left, const T& right) const {
    return binary_operation_function(operation)(left, right);
  }
  T bind_symbol(std::string_view symbol) const {
    if (std::optional<T> value = self().find_symbol(symbol)) return *std::move(value);
    throw InvalidArgument(self().name(), " has no symbol '", symbol, "'");
  }

  T scale(const T& x, double factor) const { return self().multiply(x, self().number(factor)); }
  T sin(const T& x) const { return unary_operation("sin", x); }
  T cos(const T& x) const { return unary_operation("cos", x); }
  T tan(const T& x) const { return unary_operation("tan", x); }
  T asin(const T& x) const { return unary_operation("asin", x); }
  T acos(const T& x) const { return unary_operation("acos", x); }
  T atan(const T& x) const { return unary_operation("atan", x); }
  T sinh(const T& x) const { return unary_operation("sinh", x); }
  T cosh(const T& x) const { return unary_operation("cosh", x); }
  T tanh(const T& x) const { return unary_operation("tanh", x); }
  T asinh(const T& x) const { return unary_operation("asinh", x); }
  T acosh(const T& x) const { return unary_operation("acosh", x); }
  T atanh(const T& x) const { return unary_operation("atanh", x); }
  T exp(const T& x) const { return unary_operation("exp", x); }
  T ln(const T& x) const { return unary_operation("ln", x); }
  T sqrt(const T& x) const { return unary_operation("sqrt", x); }
  T abs(const T& x) const { return unary_operation("abs", x); }
  T sigmoid(const T& x) const { return unary_operation("sigmoid", x); }
  T relu(const T& x) const { return unary_operation("relu", x); }
  T pow(const T& base, const T& exponent) const { return binary_operation("pow", base, exponent); }
  T min(const T& left, const T& right) const { return binary_operation("min", left, right); }
  T max(const T& left, const T& right) const { return binary_operation("max", left, right); }

 protected:
  int64_t require_whole(double value, std::string_view role) const {
    if (const std::optional<int64_t> whole = detail::whole_number(value)) return *whole;
    throw InvalidArgument(role, value, " has no meaning in ", self().name(),
                          ", which takes whole numbers below 2^53");
  }

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

}  // namespace weft
