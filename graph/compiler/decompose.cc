#include <algorithm>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {

Function decompose(Function function, const std::function<bool(const Op&)>& unwanted) {
  const auto goes = [&](const Node& node) { return node.op->decompose && unwanted(*node.op); };
  if (std::ranges::none_of(function.nodes, goes)) return function;
  const auto replace = [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
    return goes(node) ? node.op->decompose(inputs, node.attributes)
                      : builder.emit(*node.op, inputs, node.attributes);
  };
  return decompose(rewrite(function, replace), unwanted);
}

}  // namespace weft::internal
