// Finds the inputs that a plan depends on by their values, and not only by their shapes.
#include <algorithm>
#include <ranges>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

bool can_decide(const Port& port, const TensorType& type) {
  return port.role == Role::Data && type.is_concrete() &&
         type.shape().num_elements() <= kMostDecidingElements;
}

/// The values that need more than shapes and small inputs.
std::vector<bool> find_data(const Function& function) {
  std::vector<bool> is_data(function.values.size());
  for (const Port& port : function.inputs)
    is_data[port.value] = !can_decide(port, function.type(port.value));
  for (const Node& node : function.nodes) {
    if (node.op->reads_type_only) continue;
    const bool reads_data =
        node.op->selects || node.op->is_control ||
        std::ranges::any_of(node.inputs, [&](ValueId id) { return is_data[id]; });
    for (const ValueId result : node.results) is_data[result] = reads_data;
  }
  return is_data;
}

}  // namespace

std::vector<std::string> find_deciding_inputs(const Function& function) {
  const std::vector<bool> is_data = find_data(function);
  std::vector<bool> decides(function.values.size());
  std::vector<bool> branches(function.values.size());
  for (const Node& node : function.nodes | std::views::reverse) {
    if (node.op->name == "if" || (node.op->name == "reshape" && branches[node.results[0]]))
      branches[node.inputs[0]] = true;
    const bool is_needed = std::ranges::any_of(node.results, [&](ValueId result) {
      return decides[result] || (node.op->decides_sizes && !is_data[result]);
    });
    if (node.op->reads_type_only || !is_needed) continue;
    for (const ValueId input : node.inputs) decides[input] = true;
  }
  std::vector<std::string> names;
  for (const Port& port : function.inputs) {
    if (decides[port.value] || (branches[port.value] && !is_data[port.value]))
      names.push_back(port.name);
  }
  return names;
}

InputBinding bind_input(const std::string& name, const NamedTensors& inputs,
                        const std::vector<std::string>& deciding) {
  if (std::ranges::count(deciding, name) > 0) return inputs.at(name).clone();
  return TensorType::of(inputs.at(name));
}

}  // namespace weft::internal
