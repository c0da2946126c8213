#include <algorithm>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {

Function decompose(Function function, const std::function<bool(const Op&)>& unwanted) {
  const auto goes = [&](const Node& node) {
    const auto is_bound = [&](ValueId input) { return function.type(input).is_concrete(); };
    return node.op->decompose && unwanted(*node.op) &&
           (node.op->post_op || std::ranges::all_of(node.inputs, is_bound));
  };
  if (std::ranges::none_of(function.nodes, goes)) return function;
  const auto replace = [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
    return goes(node) ? node.op->decompose(inputs, node.attributes)
                      : builder.emit(*node.op, inputs, node.attributes);
  };
  return decompose(rewrite(function, replace), unwanted);
}

}  // namespace weft::internal
