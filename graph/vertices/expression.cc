#include "weft/graph/vertices/expression.h"

#include "weft/core/algebra/expression.h"
#include "weft/core/algebra/scalar_algebra.h"
#include "weft/ops/value_algebra.h"

namespace weft {

Value ExpressionVertex::build(VertexContext& /*context*/, std::span<const Value> inputs) const {
  const Expression expression(formula);
  std::vector<std::string> used = expression.symbols();
  std::erase_if(used,
                [](const std::string& name) { return detail::constant_named(name).has_value(); });
  if (used.empty() && variables.empty()) throw InvalidArgument("the formula has no variable");
  const std::vector<std::string>& names = variables.empty() ? used : variables;
  if (names.size() != inputs.size()) {
    throw InvalidArgument("the variables ", names, " need ", names.size(),
                          " inputs, but there are ", inputs.size());
  }
  for (const Value input : inputs) {
    if (!is_floating(input.dtype())) {
      throw InvalidArgument("a formula would divide ", input.type(),
                            " as integers; add a ToFloat vertex");
    }
  }
  Bindings<Value> bindings;
  for (size_t i = 0; i < names.size(); ++i) bindings.emplace_back(names[i], inputs[i]);
  return expression.evaluate(ValueAlgebra(inputs[0]), bindings);
}

}  // namespace weft
