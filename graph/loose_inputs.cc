#include "weft/graph/loose_inputs.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "weft/graph/graph_data.h"

namespace weft::internal {
namespace {

std::string optional_input_key(const std::string& name) { return "weft.optional_input." + name; }

bool do_sizes_clash(const std::vector<NamedType>& inputs, const NamedTensors& given) {
  std::map<std::string, int64_t> lengths;
  for (const auto& [name, type] : inputs) {
    const Tensor* tensor = given.find(name);
    if (tensor == nullptr && inputs.size() == 1) tensor = given.find("");
    for (int axis = 0; tensor != nullptr && axis < std::min(type.rank(), tensor->rank()); ++axis) {
      const int64_t length = tensor->shape()[axis];
      if (type[axis].is_name() &&
          lengths.emplace(type[axis].name(), length).first->second != length)
        return true;
    }
  }
  return false;
}

}  // namespace

bool is_optional_input(const Metadata& metadata, const std::string& name) {
  return metadata.properties.contains(optional_input_key(name));
}

void mark_optional_input(Metadata& metadata, const std::string& name) {
  metadata.properties[optional_input_key(name)] = "true";
}

bool has_loose_sizes(const ComputationGraph& graph) {
  return !graph.nodes().empty() && std::ranges::all_of(graph.nodes(), [](const GraphNode& node) {
    return node.vertex.type().starts_with("onnx.") || node.vertex.type() == "Rounding";
  });
}

std::vector<NamedType> loose_inputs(const ComputationGraph& graph, const NamedTensors& given) {
  std::vector<NamedType> inputs = graph.inputs();
  const bool clashes = do_sizes_clash(inputs, given) && has_loose_sizes(graph);
  for (NamedType& input : inputs) {
    if (clashes) std::ranges::replace_if(input.type.sizes, &Size::is_name, Size());
  }
  for (const auto& [name, tensor] : given) {
    if (!is_optional_input(graph.metadata(), name)) continue;
    const auto node = std::ranges::find(graph.nodes(), name, &GraphNode::name);
    if (node == graph.nodes().end()) continue;
    TensorType type = node->outputs[0].type;
    if (!type.is_concrete() || type.shape() != tensor.shape()) type.sizes = Sizes(tensor.rank());
    inputs.push_back({name, {type.dtype, type.sizes}});
  }
  if (!clashes && inputs.size() == graph.inputs().size()) inputs.clear();
  return inputs;
}

ComputationGraph with_loose_inputs(const ComputationGraph& graph, std::vector<NamedType> inputs) {
  GraphData data = graph.data();
  std::erase_if(data.nodes, [&](const GraphNode& node) {
    return std::ranges::count(inputs, node.name, &NamedType::name) > 0;
  });
  std::set<std::string> used;
  for (const GraphNode& node : data.nodes) used.insert(node.weights.begin(), node.weights.end());
  std::erase_if(data.weights, [&](const auto& weight) { return !used.contains(weight.first); });
  data.inputs = std::move(inputs);
  for (NamedType& output : data.outputs) output.type = {};
  return assemble(std::move(data));
}

}  // namespace weft::internal
