#include "weft/ops/ir/function.h"

#include <algorithm>
#include <array>

#include "weft/ops/ir/op.h"

namespace weft::internal {
namespace {

constexpr std::array<std::string_view, 10> kRoleNames = {
    "data",   "mask",  "parameter", "state",    "carry",
    "random", "label", "setting",   "gradient", "found"};

std::string operand_text(const Function& function, ValueId value) {
  const Tensor* constant = function.values[value].constant.get();
  if (!constant) return join_text('%', value);
  if (constant->num_elements() > 4) return describe(*constant);
  const std::vector<double> numbers = constant->to_vector<double>();
  return constant->rank() == 0 ? join_text(numbers[0]) : join_text(numbers);
}

std::string node_text(const Function& function, const Node& node) {
  std::string text = "  ";
  for (const ValueId result : node.results) {
    text += join_text('%', result, ':', function.type(result), ' ');
  }
  text += join_text("= ", node.op->name, '(');
  for (const char* separator = ""; const ValueId input : node.inputs) {
    text += std::exchange(separator, ", ") + operand_text(function, input);
  }
  text += ')';
  if (!node.attributes.empty()) text += join_text(" {", node.attributes, '}');
  return join_text(text, node.origin.text().empty() ? "" : "  # ", node.origin, '\n');
}

}  // namespace

std::string_view to_string(Role role) { return kRoleNames[static_cast<size_t>(role)]; }

Role parse_role(std::string_view name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  if (found == kRoleNames.end()) throw InvalidArgument("'", name, "' is not a role of a port");
  return static_cast<Role>(found - kRoleNames.begin());
}

const Function& body_of(const Attributes& attributes, std::string_view name) {
  const auto& body = attributes.get<FunctionPointer>(name);
  if (!body) throw InvalidArgument("the attribute '", name, "' holds no function");
  return *body;
}

const Port* find_port(const std::vector<Port>& ports, Role role, std::string_view name) {
  const auto found = std::ranges::find_if(
      ports, [&](const Port& port) { return port.role == role && port.name == name; });
  return found == ports.end() ? nullptr : &*found;
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.values.size());
  for (const Node& node : function.nodes) {
    for (const ValueId input : node.inputs) ++uses[input];
  }
  for (const Port& output : function.outputs) ++uses[output.value];
  return uses;
}

std::string to_string(const Function& function) {
  std::string text;
  for (const Port& port : function.inputs) {
    text += join_text("in ", port.role, " '", port.name, "' %", port.value, ':',
                      function.type(port.value), '\n');
  }
  for (const Node& node : function.nodes) text += node_text(function, node);
  for (const Port& port : function.outputs) {
    text += join_text("out ", port.role, " '", port.name, "' ", operand_text(function, port.value),
                      '\n');
  }
  return text;
}

}  // namespace weft::internal
