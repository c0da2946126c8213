#include "weft/graph/compiler/timeline.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

std::vector<bool> inputs_named(const Function& function, const std::vector<std::string>& names) {
  std::vector<bool> flags;
  flags.reserve(function.inputs.size());
  for (const Port& port : function.inputs) {
    flags.push_back((port.role == Role::Data || port.role == Role::Found) &&
                    std::ranges::count(names, port.name) > 0);
  }
  return flags;
}

int plan_level_from(int level) { return level + level % 2; }

}  // namespace

Timeline::Timeline(const Function& function, const std::vector<std::string>& deciding)
    : Timeline(function, inputs_named(function, deciding)) {}

Timeline::Timeline(const Function& function, const std::vector<bool>& known_inputs)
    : function_(function), levels_(function.values.size()), known_(function.values.size()) {
  for (size_t i = 0; i < known_inputs.size(); ++i)
    known_[function.inputs[i].value] = known_inputs[i];
  // A decoder's first plan changes at every token, so its products stay out of that one.
  const bool grows =
      std::ranges::any_of(function.nodes, [](const Node& node) { return node.op->name == "grow"; });
  for (const Node& node : function.nodes) add(node, grows ? 2 : 0);
}

bool Timeline::is_known(ValueId value, int level) const {
  const auto& [type, constant] = function_.values[value];
  if (constant) return true;
  return known_[value] &&
         (levels_[value] == level ||
          (type.is_concrete() && type.shape().num_elements() <= kMostDecidingElements));
}

bool Timeline::is_inlined(const Node& node, int level) const {
  if (node.op->name != "if" || !is_known(node.inputs[0], level)) return false;
  std::vector<bool> known;
  for (const ValueId input : std::span(node.inputs).subspan(1))
    known.push_back(is_known(input, level));
  return Timeline(body_of(node.attributes, "then"), known).is_one_stage() &&
         Timeline(body_of(node.attributes, "else"), known).is_one_stage();
}

void Timeline::add(const Node& node, int level_of_weights) {
  int ready = node.op->name == "deferred" ? level_of_weights : 0;
  for (const ValueId input : node.inputs) ready = std::max(ready, levels_[input]);
  int level = plan_level_from(ready);
  bool known = !node.inputs.empty() && std::ranges::all_of(node.inputs, [&](ValueId input) {
    return is_known(input, level);
  });
  bool waits = false;
  if (node.op->is_control) {
    waits = !is_inlined(node, level);
    if (waits) level = ready | 1;
    known = known && !waits;
  } else if (node.op->name == "handle" || (node.op->decides_sizes && !known)) {
    waits = true;
    level = plan_level_from(ready + 1);
    known = node.op->decides_sizes;
  }
  for (const ValueId result : node.results) {
    levels_[result] = level;
    known_[result] = known || node.op->reads_type_only;
  }
  node_levels_.push_back(level);
  waits_.push_back(waits);
  last_level_ = std::max(last_level_, level);
}

}  // namespace weft::internal
