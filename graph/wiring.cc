#include "weft/graph/wiring.h"

#include <algorithm>

#include "weft/graph/graph_data.h"
#include "weft/graph/output_notes.h"

namespace weft::internal {

std::map<std::string, GraphTensor> tensors_of(const ComputationGraph& graph) {
  std::map<std::string, GraphTensor> tensors;
  for (const auto& [name, type] : graph.inputs()) tensors[name] = {type};
  for (const GraphNode& node : graph.nodes()) {
    for (const auto& [name, type] : node.outputs) tensors[name] = {type, &node};
  }
  return tensors;
}

std::set<std::string> reached_from(const ComputationGraph& graph,
                                   const std::vector<std::string>& sources) {
  std::set<std::string> reached(sources.begin(), sources.end());
  for (const GraphNode& node : graph.nodes()) {
    const auto is_reached = [&](const std::string& name) { return reached.contains(name); };
    if (std::ranges::none_of(node.inputs, is_reached)) continue;
    for (const NamedType& output : node.outputs) reached.insert(output.name);
  }
  return reached;
}

int64_t count_parameters(const ComputationGraph& graph, const GraphNode& node) {
  int64_t count = 0;
  for (const std::string& name : node.weights) {
    const Weight& weight = graph.data().weights.at(name);
    if (weight.is_parameter) count += weight.type().shape().num_elements();
  }
  return count;
}

int64_t width_of(const TensorType& type) {
  if (type.rank() < 2) return 1;
  const Size& size = type[type.rank() >= 4 ? 1 : -1];
  return size.is_number() ? size.number() : 0;
}

int64_t width_of(const ComputationGraph& graph, const std::string& output) {
  const std::optional<int> axis = notes_on(graph, output).feature_axis;
  const TensorType& type = std::ranges::find(graph.outputs(), output, &NamedType::name)->type;
  return width_of(axis ? TensorType{type.dtype, {type[0], type[*axis]}} : type);
}

std::string describe_all(const std::vector<NamedType>& ports) {
  std::string text;
  for (const auto& [name, type] : ports) {
    text += join_text(text.empty() ? "'" : ", '", name, "' ", type);
  }
  return text.empty() ? "nothing" : text;
}

}  // namespace weft::internal
