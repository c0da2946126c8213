#include "weft/serialization/onnx/export/vertices.h"

#include <algorithm>

#include "weft/graph/adapters.h"
#include "weft/graph/loose_inputs.h"
#include "weft/graph/lowering.h"
#include "weft/serialization/onnx/export/definitions.h"
#include "weft/serialization/onnx/export/quantization.h"

namespace weft::internal::exporting {
namespace {

bool has_changed_weight(const GraphData& graph, const GraphNode& node) {
  return has_adapter(graph, node) ||
         std::ranges::any_of(node.weights, [&](const std::string& name) {
           return graph.weights.at(name).steps.has_value();
         });
}

bool needs_blocks(const Function& function) {
  return std::ranges::any_of(function.nodes, [&](const Node& node) {
    if (node.op->name != "quantize" && node.op->name != "dequantize")
      return node.op->name == "unpack";
    const ValueId integers = node.op->name == "quantize" ? node.results[0] : node.inputs[0];
    return node.attributes.integer("block") > 0 ||
           element_bytes(function.type(integers).dtype) == 2;
  });
}

int choose_opset(const ComputationGraph& graph) {
  constexpr int kDefault = 17;
  std::set<int> imported;
  if (needs_blocks(lower(graph.data(), {}))) imported.insert(kOpsetOfBlocks);
  bool is_edited = false;
  for (const GraphNode& node : graph.nodes()) {
    if (const std::optional<Operation> operation = operation_of(node);
        operation && !has_changed_weight(graph.data(), node)) {
      imported.insert(operation->opset);
    } else {
      is_edited = true;
      // It may hold any operator, and an empty tensor, which older opsets cannot reshape.
      if (node.vertex.type().starts_with("onnx.")) imported.insert(kDefault);
    }
  }
  if (imported.empty()) return kDefault;
  const bool needs_ops = is_edited || imported.size() > 1;
  return std::max(*imported.rbegin(), needs_ops ? kOldestOpsetForOps : kOldestOpset);
}

class GraphExport {
 public:
  GraphExport(const GraphData& graph, int opset, bool from_ops)
      : graph_(graph),
        from_ops_(from_ops),
        out_(opset),
        lowering_(graph, {}),
        translator_(out_, lowering_.builder()) {}

  Draft run() {
    std::vector<DraftGraph::End> inputs;
    for (const auto& [name, type] : graph_.inputs) {
      wires_[name] = out_.wire(type.dtype, {name, WireName::Source::Vertex});
      inputs.push_back({wires_[name], type.sizes});
    }
    for (const GraphNode& node : graph_.nodes) {
      const bool is_optional = is_optional_input(graph_.metadata, node.name) &&
                               node.inputs.empty() && operation_of(node);
      is_optional ? add_optional_input(node, inputs) : add(node);
    }
    std::vector<DraftGraph::End> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const auto& [name, type] : graph_.outputs)
      outputs.push_back({wires_.at(name), type.sizes});
    return out_.finish(std::move(inputs), std::move(outputs));
  }

 private:
  void add_optional_input(const GraphNode& node, std::vector<DraftGraph::End>& inputs) {
    lowering_.add(node);
    const TensorType& type = node.outputs[0].type;
    const bool is_weight = !node.weights.empty();
    wires_[node.name] = out_.stored(
        is_weight ? graph_.weights.at(node.weights[0]).tensor.get()
                  : node.vertex.attributes().get<Tensor>("value"),
        type.dtype, node.name, is_weight ? StoredTensor::Kind::Weight : StoredTensor::Kind::Fixed);
    inputs.push_back({wires_[node.name], type.sizes});
  }

  void add(const GraphNode& node) {
    out_.enter(node.name, describe(node));
    const Function& function = lowering_.builder().function();
    const size_t first_node = function.nodes.size();
    const size_t first_input = function.inputs.size();
    lowering_.add(node);

    VertexCall call{out_, graph_, node};
    bool is_masked = false;
    for (const std::string& name : node.inputs) {
      const Value input = lowering_.value(name);
      if (call.inputs.empty()) {
        call.type = input.type();
        if (input.mask()) call.mask = translator_.wire(*input.mask());
      }
      is_masked |= input.mask().has_value();
      // One value has several names if a vertex passed it on as it was.
      translator_.bind(input, call.inputs.emplace_back(wires_.at(name)));
    }
    for (const Port& port : std::span(function.inputs).subspan(first_input))
      translator_.bind(lowering_.builder().value(port.value), port.role == Role::Random
                                                                  ? out_.number(0, DType::U64)
                                                                  : call.weight(port.name));

    // An imported node knows nothing of masks, which its ops honour.
    const auto operation = from_ops_ || is_masked || has_changed_weight(graph_, node)
                               ? std::nullopt
                               : operation_of(node);
    std::optional<Wires> results;
    if (operation) results = write_imported(call, *operation, computed_);
    // The ops of a later Cast read what is behind an exact sum.
    if (results && function.nodes.size() > first_node && function.nodes.back().op->name == "exact")
      write_ops(call, first_node);
    if (!results) results = write_ops(call, first_node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      wires_[node.outputs[i].name] = out_.named((*results)[i], node.outputs[i].name);
      computed_.insert(node.outputs[i].name);
    }
  }

  Wires write_ops(const VertexCall& call, size_t first_node) {
    translator_.forget_producers();
    translator_.translate(first_node);
    if (!from_ops_ && out_.opset() >= kOldestOpsetForOps) {
      if (const std::optional<Wires> whole = write_layer(call)) return *whole;
    }
    Wires results;
    for (const NamedType& output : call.node.outputs)
      results.push_back(translator_.wire(lowering_.value(output.name)));
    return results;
  }

  const GraphData& graph_;
  bool from_ops_;
  Writer out_;
  Lowering lowering_;
  Translator translator_;
  /// By the names of the graph's inputs and of the vertices' outputs.
  std::map<std::string, Wire> wires_;
  std::set<std::string> computed_;
};

}  // namespace

Wire VertexCall::weight(const std::string& name, DType dtype) const {
  return out.stored(graph.weights.at(name).tensor.get(), dtype, name, StoredTensor::Kind::Weight);
}

Draft draft_of(const ComputationGraph& graph, int opset, bool from_ops) {
  if (opset == 0) opset = choose_opset(graph);
  if (opset < kOldestOpset || opset > newest_opset()) {
    throw Unsupported("opset ", opset, " cannot be written; choose one from ", kOldestOpsetForOps,
                      " to ", newest_opset());
  }
  return GraphExport(graph.data(), opset, from_ops).run();
}

}  // namespace weft::internal::exporting
