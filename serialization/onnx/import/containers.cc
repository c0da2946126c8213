#include "weft/serialization/onnx/import/containers.h"

#include <algorithm>

namespace weft::internal {
namespace {

using NameList = std::vector<std::string>;

const std::string kShapes = "#shapes";
const std::string kPresent = "#present";

SourceNode constant_node(const Tensor& value, const std::string& name, int opset) {
  return {
      {.type = "Constant", .opset = opset, .attributes = {{"value", value}}, .outputs = {name}}};
}

class Speller {
 public:
  void run(std::vector<SourceNode>& nodes) {
    std::vector<SourceNode> spelled;
    for (SourceNode& node : nodes) {
      const std::string& type = node.operation.type;
      const bool passes_container = type == "Identity" && node.problems.empty() &&
                                    is_container(node.operation.inputs[0].name);
      if (node.problems.empty() && (type.starts_with("Optional") || passes_container)) {
        spell_by_parts(node.operation, spelled);
      } else {
        if (node.problems.empty()) spell_operands(node);
        spelled.push_back(std::move(node));
      }
    }
    nodes = std::move(spelled);
  }

  bool is_container(const std::string& name) const { return suffixes_of(name).size() > 1; }

 private:
  NameList suffixes_of(const std::string& name) const {
    const auto found = suffixes_.find(name);
    return found == suffixes_.end() ? NameList{""} : found->second;
  }

  NameList parts_of(const NameList& names) const {
    NameList parts;
    for (const std::string& name : names) {
      for (const std::string& suffix : suffixes_of(name)) parts.push_back(name + suffix);
    }
    return parts;
  }

  void spell_by_parts(const Operation& operation, std::vector<SourceNode>& nodes) {
    const std::string& result = operation.outputs[0];
    const std::string from = operation.inputs.empty() ? "" : operation.inputs[0].name;
    const auto define = [&](const std::string& suffix, const Tensor& value) {
      nodes.push_back(constant_node(value, result + suffix, operation.opset));
    };
    NameList suffixes = suffixes_of(from);
    const bool was_optional = operation.type != "Identity" && std::erase(suffixes, kPresent) > 0;
    if (operation.type == "OptionalHasElement") {
      if (!was_optional) return define("", Tensor::scalar(!from.empty()));
      return nodes.push_back(identity(from + kPresent, result, operation.opset));
    }
    if (from.empty()) {
      define("", operation.attributes.get<Tensor>("value"));
      if (operation.attributes.integer("is_sequence") != 0)
        define(suffixes.emplace_back(kShapes), Tensor::zeros(DType::I64, {0, 0}));
    } else {
      for (const std::string& suffix : suffixes) {
        Operation& copy =
            nodes.emplace_back(identity(from + suffix, result + suffix, operation.opset)).operation;
        if (!was_optional) continue;
        copy.type = "OptionalGetElement";
        copy.inputs.push_back({Operand::Kind::Data, from + kPresent});
        copy.is_plain = false;
      }
    }
    if (operation.type == "Optional")
      define(suffixes.emplace_back(kPresent), Tensor::scalar(!from.empty()));
    suffixes_[result] = suffixes;
  }

  /// Spells the subgraphs, and notes what kinds the results are. False if the paths disagree.
  bool follow_subgraphs(Operation& operation) {
    const size_t skipped = operation.type == "Loop" ? 1 : 0;
    std::optional<std::vector<NameList>> kinds;
    for (const auto& [name, graph] : operation.subgraphs) {
      for (size_t i = 2; skipped == 1 && i < graph->inputs.size(); ++i)
        suffixes_[graph->inputs[i]] = suffixes_of(operation.inputs[i].name);
      run(graph->nodes);
      std::vector<NameList> own;
      for (size_t i = skipped; i < graph->outputs.size(); ++i) {
        own.push_back(suffixes_of(graph->outputs[i]));
        const bool is_carried = skipped == 1 && i + 1 < graph->inputs.size();
        if (operation.type != "If" &&
            own.back() != (is_carried ? suffixes_of(graph->inputs[i + 1]) : NameList{""}))
          return false;
      }
      if (kinds.value_or(own) != own) return false;
      kinds = own;
      graph->inputs = parts_of(graph->inputs);
      graph->outputs = parts_of(graph->outputs);
    }
    for (size_t i = 0; kinds && i < kinds->size(); ++i) {
      std::string& output = operation.outputs[i];
      if (output.empty() && (*kinds)[i].size() > 1) output = join_text("#unread", suffixes_.size());
      if (!output.empty()) suffixes_[output] = (*kinds)[i];
    }
    return true;
  }

  void spell_operands(SourceNode& node) {
    Operation& operation = node.operation;
    const std::string& type = operation.type;
    const bool reads_sequence =
        type == "SequenceAt" || type == "SequenceLength" || type == "ConcatFromSequence";
    const bool edits_sequence = type == "SequenceInsert" || type == "SequenceErase";
    const bool makes_sequence = edits_sequence || type == "SequenceEmpty" ||
                                type == "SequenceConstruct" || type == "SplitToSequence";
    if (!follow_subgraphs(operation))
      node.problems.emplace_back("a value is a container on only some of its paths");
    if (makes_sequence) suffixes_[operation.outputs[0]] = {"", kShapes};
    if (makes_sequence || reads_sequence) operation.is_plain = false;

    std::vector<Operand> inputs;
    for (const Operand& operand : operation.inputs) {
      const bool wants_sequence = inputs.empty() && (reads_sequence || edits_sequence);
      if (operation.subgraphs.empty() &&
          suffixes_of(operand.name) != (wants_sequence ? NameList{"", kShapes} : NameList{""}))
        node.problems.push_back(
            join_text("its input '", operand.name, "' is not a ",
                      wants_sequence ? "sequence that the model makes" : "tensor"));
      for (const std::string& part : parts_of({operand.name}))
        inputs.push_back({operand.kind, part});
    }
    operation.inputs = std::move(inputs);
    operation.outputs = parts_of(operation.outputs);
  }

  std::map<std::string, NameList> suffixes_;
};

}  // namespace

void spell_out_containers(Source& source) {
  Speller speller;
  speller.run(source.nodes);
  for (const std::string& output : source.outputs) {
    if (speller.is_container(output))
      throw Unsupported("the output '", output,
                        "' is a sequence or an optional, and only tensors can be outputs");
  }
}

}  // namespace weft::internal
