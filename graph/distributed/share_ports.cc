#include "weft/graph/distributed/share_ports.h"

#include <algorithm>
#include <ranges>

#include "weft/graph/compiler/passes.h"
#include "weft/ops/math.h"

namespace weft::internal {

std::vector<NamedType> summed_parts(const GraphData& graph, size_t losses) {
  std::vector<NamedType> parts;
  const auto add = [&](const std::string& name, size_t loss) {
    parts.push_back({weight_part(name, loss), graph.weights.at(name).type()});
  };
  const std::vector<std::string> parameters = trained_parameters(graph);
  for (size_t loss = 0; loss < losses; ++loss) {
    for (const std::string& name : parameters | std::views::reverse) add(name, loss);
  }
  for (const auto& [name, weight] : graph.weights) {
    if (!weight.is_parameter) add(name, 0);
  }
  parts.push_back({kLossPart, {DType::F32}});
  for (size_t loss = 0; loss < losses; ++loss) parts.push_back({count_part(loss), {DType::F32}});
  return parts;
}

Function draw_for_share(Function function, int64_t rows) {
  if (std::ranges::count(function.inputs, Role::Random, &Port::role) == 0) return function;
  return rewrite(function, [&](FunctionBuilder& builder, const Node& node, Values inputs) {
    if (node.op->name == "random_uniform") {
      const int64_t count = function.type(node.results[0]).shape().num_elements();
      inputs.resize(2, inputs[0]);
      inputs.push_back(builder.input(Role::Setting, kFirstRowSetting, {DType::I64}) *
                       ((count + rows - 1) / rows));
    }
    return builder.emit(*node.op, inputs, node.attributes);
  });
}

void output_state_changes(FunctionBuilder& builder) {
  builder.set_origin("the changes of states");
  const std::vector<Port> outputs = builder.function().outputs;
  for (const Port& port : outputs) {
    if (port.role != Role::State) continue;
    const Value change = builder.value(port.value) - *builder.find_input(Role::State, port.name);
    builder.output(Role::Gradient, weight_part(port.name),
                   change * builder.input(Role::Setting, kRowShareSetting, {DType::F32}));
  }
}

}  // namespace weft::internal
