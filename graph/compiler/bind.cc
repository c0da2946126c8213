// Finds the inputs that a plan depends on by their values, and not only by their shapes.
#include <algorithm>
#include <ranges>

#include "weft/core/text/wording.h"
#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

constexpr int64_t kMostDecidingElements = 64;

bool can_decide(const Port& port, const TensorType& type) {
  return port.role == Role::Data && type.is_concrete() &&
         type.shape().num_elements() <= kMostDecidingElements;
}

void refuse_sizes_from_data(const Function& function) {
  std::vector<const Port*> data_behind(function.values.size());
  for (const Port& port : function.inputs) {
    if (!can_decide(port, function.type(port.value))) data_behind[port.value] = &port;
  }
  std::vector<std::string> problems;
  for (const Node& node : function.nodes) {
    const auto input = std::ranges::find_if(
        node.inputs, [&](ValueId value) { return data_behind[value] != nullptr; });
    if (input == node.inputs.end() || node.op->reads_type_only) continue;
    if (node.op->decides_sizes) {
      problems.push_back(join_text(node.origin, ": a size depends on the elements of '",
                                   data_behind[*input]->name, '\''));
    } else {
      for (const ValueId result : node.results) data_behind[result] = data_behind[*input];
    }
  }
  if (problems.empty()) return;
  throw Unsupported("sizes may depend only on shapes, and on inputs of at most ",
                    kMostDecidingElements, " elements:", text::indented_list(problems));
}

}  // namespace

std::vector<std::string> find_deciding_inputs(const Function& function) {
  refuse_sizes_from_data(function);
  std::vector<bool> decides(function.values.size());
  for (const Node& node : function.nodes | std::views::reverse) {
    const bool is_needed =
        std::ranges::any_of(node.results, [&](ValueId result) { return decides[result]; });
    if (node.op->reads_type_only || !(is_needed || node.op->decides_sizes)) continue;
    for (const ValueId input : node.inputs) decides[input] = true;
  }
  std::vector<std::string> names;
  for (const Port& port : function.inputs) {
    if (decides[port.value]) names.push_back(port.name);
  }
  return names;
}

InputBinding bind_input(const std::string& name, const NamedTensors& inputs,
                        const std::vector<std::string>& deciding) {
  if (std::ranges::count(deciding, name) > 0) return inputs.at(name).clone();
  return TensorType::of(inputs.at(name));
}

}  // namespace weft::internal
