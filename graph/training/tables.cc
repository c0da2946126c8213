#include "weft/graph/training/tables.h"

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {

std::set<std::string> find_tables(const Function& forward) {
  std::vector<int> other_reads = count_reads(forward);
  for (const Node& node : forward.nodes) {
    if (node.op->name == "take" &&
        axis_attribute(node.attributes, forward.type(node.inputs[0]).rank()) == 0)
      --other_reads[node.inputs[0]];
  }
  std::set<std::string> tables;
  for (const Port& port : forward.inputs) {
    if (port.role == Role::Parameter && forward.type(port.value).rank() == 2 &&
        other_reads[port.value] == 0)
      tables.insert(port.name);
  }
  return tables;
}

std::optional<RowGradient> gradient_by_rows(Value whole) {
  const Shape table = shape_of(whole);
  Values positions;
  Values gradients;
  int64_t picks = 0;
  for (Values pending = {whole}; !pending.empty();) {
    const std::optional<Made> made = made_by(pending.back());
    pending.pop_back();
    if (made && made->op->name == "add") {
      pending.insert(pending.end(), made->inputs.rbegin(), made->inputs.rend());
      continue;
    }
    if (!made || made->op->name != "take_backward") return std::nullopt;
    const int64_t count = shape_of(made->inputs[1]).num_elements();
    positions.push_back(reshape(made->inputs[1], {count}));
    gradients.push_back(reshape(made->inputs[0], {count, table[1]}));
    picks += count;
  }
  if (picks == 0 || 2 * picks > table[0]) return std::nullopt;
  const Values merged = emit_all(
      "merge_rows", {concatenate(positions, 0), concatenate(gradients, 0)}, {{"count", table[0]}});
  return RowGradient{{merged[0], merged[2]}, merged[1]};
}

}  // namespace weft::internal
