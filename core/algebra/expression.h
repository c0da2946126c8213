// Expression: a formula, parsed once and evaluated over any algebra.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/algebra/algebra.h"

namespace weft {

/// The values of a formula's variables, by name.
template <typename T>
using Bindings = std::vector<std::pair<std::string, T>>;

/// A formula has numbers, names, parentheses, calls such as `f(x)` and `f(x, y)`, and operators.
/// From the tightest: `^`, which groups to the right; the signs; `*` and `/`; `+` and `-`. So -2^2
/// is -4 and 2^3^2 is 512. Every error is an InvalidArgument that gives the column.
class Expression {
 public:
  /// How deep parentheses, calls, signs and powers may nest.
  static constexpr int kMaxDepth = 100;

  explicit Expression(std::string_view text);

  const std::string& text() const { return text_; }
  /// Every name that is not called, once each and sorted. Constants such as "pi" are among them.
  std::vector<std::string> symbols() const;

  /// A name is one of the algebra's constants or one of `variables`, and may not be both.
  template <Ring A>
  A::value_type evaluate(const A& algebra,
                         const Bindings<typename A::value_type>& variables = {}) const {
    std::vector<typename A::value_type> stack;
    for (const Term& term : terms_) {
      with_context([&] { return place(term.column); },
                   [&] { evaluate_term(term, algebra, variables, stack); });
    }
    return std::move(stack.back());
  }

 private:
  class Parser;

  struct Term {
    /// A Power has a number as its exponent, which need not be a value of the algebra.
    enum class Kind : uint8_t { Number, Symbol, Unary, Binary, Power };

    Kind kind;
    size_t column;
    std::string name;
    double number = 0;
  };

  template <typename A, typename T>
  static void evaluate_term(const Term& term, const A& algebra, const Bindings<T>& variables,
                            std::vector<T>& stack) {
    switch (term.kind) {
      case Term::Kind::Number:
        stack.push_back(algebra.number(term.number));
        break;
      case Term::Kind::Symbol:
        stack.push_back(look_up(term.name, algebra, variables));
        break;
      case Term::Kind::Unary:
        stack.back() = algebra.unary_operation(term.name, stack.back());
        break;
      case Term::Kind::Power:
        stack.back() = algebra.power(stack.back(), term.number);
        break;
      case Term::Kind::Binary:
        stack.end()[-2] = algebra.binary_operation(term.name, stack.end()[-2], stack.back());
        stack.pop_back();
        break;
    }
  }

  template <typename A, typename T>
  static T look_up(const std::string& symbol, const A& algebra, const Bindings<T>& variables) {
    std::optional<T> found = algebra.find_symbol(symbol);
    for (const auto& [name, value] : variables) {
      if (name != symbol) continue;
      if (found) throw InvalidArgument("'", name, "' already names a constant or another variable");
      found = value;
    }
    if (found) return *std::move(found);
    std::vector<std::string_view> names;
    names.reserve(variables.size());
    for (const auto& variable : variables) names.push_back(variable.first);
    throw InvalidArgument("unknown symbol '", symbol, "'; the variables are ", names);
  }

  /// Such as: formula "a + b", column 3
  std::string place(size_t column) const;

  std::string text_;
  /// In postfix order.
  std::vector<Term> terms_;
};

}  // namespace weft
