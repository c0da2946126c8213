// A ReLU's gradient reads the ReLU's result. After a batch norm, the norm's own backward kernel
// can tell that from what it reads anyway, which saves a pass over three tensors.
#include <limits>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {

Function fuse_norm_gates(Function function) {
  std::vector<const Node*> makers(function.values.size());
  const auto maker = [&](ValueId value, std::string_view op) {
    return makers[value] != nullptr && makers[value]->op->name == op ? makers[value] : nullptr;
  };
  for (Node& node : function.nodes) {
    if (!node.results.empty()) makers[node.results[0]] = &node;
    if (node.op->name != "batch_norm_backward") continue;
    const Node* gate = maker(node.inputs[4], "gate");
    if (gate == nullptr) continue;
    // The gradient of a ReLU6 passes a gate for each bound, the upper one last.
    const Node* const below_top = maker(gate->inputs[1], "subtract");
    if (below_top != nullptr) gate = maker(gate->inputs[0], "gate");
    if (gate == nullptr || (below_top != nullptr && below_top->inputs[1] != gate->inputs[1]))
      continue;
    const Node* const clamp = maker(gate->inputs[1], below_top != nullptr ? "relu6" : "relu");
    const Node* const norm = clamp == nullptr ? nullptr : maker(clamp->inputs[0], "batch_norm");
    if (norm == nullptr || norm->results[1] != node.inputs[2]) continue;
    node.inputs[4] = gate->inputs[0];
    node.inputs.push_back(norm->inputs[2]);
    node.attributes.set("top",
                        below_top != nullptr ? 6.0 : std::numeric_limits<double>::infinity());
  }
  return function;
}

}  // namespace weft::internal
