// Quantising and converting back has no gradient, so training takes that of the clamp alone.
#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"

namespace weft::internal {
namespace {

/// `value` without its rounding, if it is a rounded number that was then shifted and clamped.
std::optional<Value> unrounded(Value value, int steps = 4) {
  const std::optional<Made> made = made_by(value);
  if (!made || steps == 0) return std::nullopt;
  const std::string_view op = made->op->name;
  if (op == "round") return made->inputs[0];
  if (op != "add" && op != "minimum" && op != "maximum") return std::nullopt;
  const std::optional<Value> inner = unrounded(made->inputs[0], steps - 1);
  return inner ? std::optional(made->on(*inner)) : std::nullopt;
}

}  // namespace

Function pass_through_rounding(Function function) {
  if (std::ranges::none_of(function.nodes,
                           [](const Node& node) { return node.op->name == "round"; }))
    return function;
  return rewrite(function, [](FunctionBuilder& builder, const Node& node, const Values& inputs) {
    Values results = builder.emit(*node.op, inputs, node.attributes);
    if (node.op->name != "cast" || results[0].dtype() != DType::F32 ||
        !is_integer(inputs[0].dtype()))
      return results;
    const std::optional<Made> quantised = made_by(inputs[0], "cast");
    if (!quantised || quantised->inputs[0].dtype() != DType::F32 ||
        !made_by(quantised->inputs[0], "minimum"))
      return results;
    if (const std::optional<Value> smooth = unrounded(quantised->inputs[0]))
      results[0] += *smooth - stop_gradient(*smooth);
    return results;
  });
}

}  // namespace weft::internal
