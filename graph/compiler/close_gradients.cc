#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/passage.h"

namespace weft::internal {
namespace {

bool is_open_gradient(const Node& node) { return node.op->name == "gradient"; }

/// The nodes that lead from `x` to `y`, if any do.
std::optional<Passage> passage_between(Value x, Value y) {
  Passage passage{.builder = &x.builder(), .parameters = {x}, .results = {y}};
  std::unordered_set<ValueId> reached = {x.id()};
  for (const Node& node : x.builder().function().nodes) {
    if (std::ranges::none_of(node.inputs, [&](ValueId id) { return reached.contains(id); }))
      continue;
    reached.insert(node.results.begin(), node.results.end());
    passage.nodes.push_back(node);
  }
  if (!reached.contains(y.id())) return std::nullopt;
  passage.drop_dead_nodes();
  return passage;
}

Value close_gradient(Value y, Value x) {
  std::optional<Passage> passage = passage_between(x, y);
  // A user's vertex is given a masked sequence with zeros in its padding.
  if (const std::optional<Made> filled = made_by(x, "where");
      !passage && filled && is_all(filled->inputs[2], 0) && filled->inputs[1].type() == x.type())
    passage = passage_between(filled->inputs[1], y);
  if (!passage) {
    throw InvalidArgument("gradient: ", y.type(), " is not computed from ", x.type(),
                          "; the order is gradient(y, x)");
  }
  Values inputs;
  passage->capture(inputs);
  const FunctionPointer body = passage->close(inputs, false);
  inputs.insert(inputs.begin(), passage->parameters[0]);
  return emit("derivative", inputs, {{"body", body}});
}

}  // namespace

Function close_gradients(Function function) {
  if (std::ranges::none_of(function.nodes, is_open_gradient)) return function;
  return rewrite(pass_through_rounding(std::move(function)),
                 [](FunctionBuilder& builder, const Node& node, const Values& inputs) {
                   return is_open_gradient(node) ? Values{close_gradient(inputs[0], inputs[1])}
                                                 : builder.emit(*node.op, inputs, node.attributes);
                 });
}

}  // namespace weft::internal
