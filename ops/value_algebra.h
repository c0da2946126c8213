// ValueAlgebra: the algebra of graph values, over which a formula becomes ops.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/core/algebra/algebra.h"
#include "weft/ops/math.h"

namespace weft {

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): that is how an Algebra is refined.

/// A Field with the same names as the algebra of float arrays. Like a Value, it is valid only
/// during the `build` call that made it.
class ValueAlgebra : public Algebra<ValueAlgebra, Value> {
 public:
  /// Numbers become scalars with the element type of `neighbour`, in its graph.
  explicit ValueAlgebra(Value neighbour) : neighbour_(neighbour) {}

  std::string name() const {
    return join_text("the algebra of ", neighbour_.dtype(), " graph values");
  }
  Value zero() const { return number(0); }
  Value one() const { return number(1); }
  /// Throws InvalidArgument for a number that an integer type cannot hold.
  Value number(double value) const;

  Value add(Value left, Value right) const { return left + right; }
  Value subtract(Value left, Value right) const { return left - right; }
  Value negate(Value x) const { return -x; }
  Value multiply(Value left, Value right) const { return left * right; }
  Value divide(Value left, Value right) const { return left / right; }

  UnaryFunction find_unary_function(std::string_view operation) const;
  BinaryFunction find_binary_function(std::string_view operation) const;
  std::optional<Value> find_symbol(std::string_view symbol) const;

 private:
  Value neighbour_;
};

// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace weft
