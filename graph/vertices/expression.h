// ExpressionVertex: a vertex defined by a formula.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"

namespace weft {

/// Computes a formula such as "a * sigmoid(b) + 0.5" element by element, on inputs that broadcast.
/// core/algebra/expression.h gives the grammar.
struct ExpressionVertex {
  static constexpr std::string_view kType = "Expression";
  std::string formula;
  /// The name of each input. By default, the formula's variables in alphabetical order.
  std::vector<std::string> variables;

  void fields(auto& visit) {
    visit("formula", formula);
    visit("variables", variables);
  }
  Value build(VertexContext& context, std::span<const Value> inputs) const;
};

}  // namespace weft
