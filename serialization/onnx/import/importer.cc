// Makes a graph of a Source, node by node, and goes on past a refusal so that one report has them
// all.
#include <algorithm>
#include <ranges>
#include <set>

#include "weft/core/text/wording.h"
#include "weft/graph/loose_inputs.h"
#include "weft/graph/lowering.h"
#include "weft/ops/ir/evaluate.h"
#include "weft/ops/structure.h"
#include "weft/serialization/io/descriptor.h"
#include "weft/serialization/onnx/import/call.h"
#include "weft/serialization/onnx/import/external_data.h"
#include "weft/serialization/onnx/import/looks.h"
#include "weft/serialization/onnx/import/record.h"
#include "weft/serialization/onnx/import/weights.h"

namespace weft {
namespace internal {
namespace {

using Kind = Operand::Kind;

/// A constant result of up to this many elements is handed to its readers as a constant.
constexpr int64_t kMostFolded = 1024;

std::vector<NamedType> choose_inputs(const Source& source,
                                     const std::map<std::string, Sizes>& given) {
  std::vector<NamedType> inputs = source.inputs;
  for (const auto& [name, sizes] : given) {
    const auto input = std::ranges::find(inputs, name, &NamedType::name);
    if (input == inputs.end())
      throw InvalidArgument("there is no input '", name, "' to give sizes to");
    input->type.sizes = sizes;
  }
  for (const std::string& name : source.shapeless_inputs) {
    if (!given.contains(name))
      throw Unsupported("the input '", name,
                        "' has no stated shape; give it one with `.input_sizes`");
  }
  return inputs;
}

void ignore_training_mode(Operation& operation) {
  for (const auto& [name, graph] : operation.subgraphs) {
    for (SourceNode& node : graph->nodes) ignore_training_mode(node.operation);
  }
  if (operation.type == "Dropout" && operation.inputs.size() > 2) operation.inputs.resize(2);
  if (operation.type != "BatchNormalization" || operation.outputs.empty()) return;
  if (operation.attributes.contains("training_mode")) operation.attributes.set("training_mode", 0);
  operation.outputs.resize(1);
}

/// The tensors that the outputs are computed from.
std::set<std::string> needed_tensors(const Source& source) {
  std::set<std::string> needed(source.outputs.begin(), source.outputs.end());
  for (const SourceNode& node : source.nodes | std::views::reverse) {
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    if (std::ranges::none_of(node.operation.outputs, is_needed)) continue;
    for (const Operand& input : node.operation.inputs) needed.insert(input.name);
    needed.erase("");
  }
  return needed;
}

/// One line for each operator and reason, which names the first such node and counts the others.
std::vector<std::string> counted_problems(const std::vector<std::string>& problems) {
  std::vector<std::pair<std::string, int64_t>> firsts;
  std::map<std::string, size_t> positions;
  for (const std::string& problem : problems) {
    // `describe` puts the operator in brackets after the node's name.
    const size_t name_end = problem.find("' (");
    const auto [place, is_new] = positions.emplace(
        problem.substr(name_end == std::string::npos ? 0 : name_end), firsts.size());
    if (is_new) firsts.emplace_back(problem, 0);
    ++firsts[place->second].second;
  }
  std::vector<std::string> lines;
  lines.reserve(firsts.size());
  for (const auto& [problem, count] : firsts) {
    lines.push_back(count == 1 ? problem : join_text(problem, " (", count, " such nodes)"));
  }
  return lines;
}

class Importer {
 public:
  Importer(Source source, const OnnxLoadOptions& options)
      : source_(std::move(source)),
        graph_{.inputs = choose_inputs(source_, options.input_sizes), .metadata = source_.metadata},
        lowering_(graph_, {}) {
    for (SourceNode& node : source_.nodes) {
      if (options.ignore_training_mode) ignore_training_mode(node.operation);
    }
    weights_ = find_weights(source_, options);
  }

  ComputationGraph run() {
    for (const auto& [name, reason] : source_.refused_inputs) {
      refuse(join_text("input '", name, "': ", reason));
      unknown_.insert(name);
    }
    add_optional_inputs();
    const std::set<std::string> needed = needed_tensors(source_);
    for (const SourceNode& node : source_.nodes) {
      const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
      std::ranges::any_of(node.operation.outputs, is_needed) ? visit(node) : visit_unneeded(node);
    }
    for (const std::string& name : source_.outputs) add_output(name);
    if (!problems_.empty()) {
      const std::string report = join_text("the model cannot be imported:",
                                           text::indented_list(counted_problems(problems_)));
      if (is_unsupported_) throw Unsupported(report);
      throw FormatError(report);
    }
    // A node that was left out may have asked for weights.
    std::erase_if(graph_.weights, [&](const auto& weight) {
      return !lowering_.declarations().contains(weight.first);
    });
    return assemble(std::move(graph_));
  }

 private:
  void refuse(std::string problem) {
    problems_.push_back(std::move(problem));
    is_unsupported_ = true;
  }

  int usual_opset() const {
    const auto plain = std::ranges::find_if(
        source_.nodes, [](const SourceNode& node) { return node.operation.is_plain; });
    return plain == source_.nodes.end() ? 17 : plain->operation.opset;
  }

  /// Some exporters list every initializer as an input. Their weights stay weights, and their sizes
  /// and axes constants.
  void add_optional_inputs() {
    const bool lists_all =
        std::ranges::any_of(source_.defaulted_inputs, [&](const std::string& name) {
          return weights_.contains(name) && long_axes(source_.initializers.at(name)) > 1;
        });
    for (const std::string& name : source_.defaulted_inputs) {
      const auto found = source_.initializers.find(name);
      if (found == source_.initializers.end()) continue;
      const Tensor& value = found->second;
      const bool is_weight = weights_.contains(name);
      if (is_weight ? lists_all || weights_.at(name) == Kind::State
                    : lists_all && !is_floating(value.dtype()))
        continue;
      Operation giver = {
          .type = is_weight ? "Identity" : "Constant", .opset = usual_opset(), .outputs = {name}};
      if (is_weight) {
        classify(giver.inputs.emplace_back(Operand{Kind::Data, name}));
      } else {
        giver.attributes.set("value", value);
      }
      graph_.nodes.push_back(lowering_.add(record_node(giver, {})));
      mark_optional_input(graph_.metadata, name);
      source_.initializers.erase(found);
    }
  }

  void visit(const SourceNode& node) {
    const Operation& operation = node.operation;
    const auto is_unknown = [&](const std::string& name) { return unknown_.contains(name); };
    const bool is_guessed = std::ranges::any_of(operation.inputs, is_unknown, &Operand::name);
    bool is_added = false;
    try {
      if (!is_guessed && visit_known_branch(node)) return;
      for (const std::string& problem : node.problems)
        refuse(join_text(describe(operation), ": ", problem));
      if (node.problems.empty()) add(operation);
      is_added = node.problems.empty();
    } catch (const Unsupported& problem) {
      refuse(problem.what());
    } catch (const InvalidArgument& problem) {
      if (!is_guessed) problems_.emplace_back(problem.what());
    }
    if (!is_added) guess_outputs(operation);
    if (!is_added || is_guessed)
      unknown_.insert(operation.outputs.begin(), operation.outputs.end());
    unknown_.erase("");
  }

  /// Where constants decide an If, its branch becomes vertices like any others.
  bool visit_known_branch(const SourceNode& node) {
    const Operation& operation = node.operation;
    if (operation.type != "If" || !node.problems.empty()) return false;
    const std::optional<Tensor> condition =
        with_context([&] { return describe(operation); },
                     [&] { return evaluate(reshape(find(operation.inputs[0].name), {})); });
    if (!condition) return false;
    const Subgraph& branch =
        *operation.subgraphs.at(condition->item<bool>() ? "then_branch" : "else_branch");
    for (const SourceNode& inner : branch.nodes) visit(inner);
    for (size_t i = 0; i < branch.outputs.size(); ++i)
      visit(identity(branch.outputs[i], operation.outputs[i], operation.opset));
    return true;
  }

  /// No output depends on it. It is kept for `with_outputs` if it can be, and else left out.
  void visit_unneeded(const SourceNode& node) {
    const Operation& operation = node.operation;
    const auto is_unknown = [&](const std::string& name) { return unknown_.contains(name); };
    const auto has_no_value = [&] {
      try {
        add(operation);
        return false;
      } catch (const Unsupported&) {
        return true;
      } catch (const InvalidArgument& problem) {
        problems_.emplace_back(problem.what());
        return true;
      }
    };
    if (!node.problems.empty() ||
        std::ranges::any_of(operation.inputs, is_unknown, &Operand::name) || has_no_value()) {
      unknown_.insert(operation.outputs.begin(), operation.outputs.end());
      unknown_.erase("");
    }
  }

  /// Lets the nodes after a refused one be examined too.
  void guess_outputs(const Operation& operation) {
    for (const std::string& output : operation.outputs) {
      try {
        const auto declared = source_.declared.find(output);
        if (declared == source_.declared.end() && operation.inputs.empty()) continue;
        TensorType type = declared != source_.declared.end()
                              ? declared->second
                              : find(operation.inputs[0].name).type();
        lowering_.define(output, lowering_.builder().input(Role::Data, output, std::move(type)));
      } catch (const InvalidArgument&) {
        continue;
      }
    }
  }

  Value find(const std::string& name) {
    const auto constant = source_.initializers.find(name);
    return constant == source_.initializers.end() ? lowering_.value(name)
                                                  : lowering_.builder().constant(constant->second);
  }

  /// Makes an operand a constant or a weight, if its tensor is one.
  void classify(Operand& operand) {
    if (const auto refused = source_.refused_initializers.find(operand.name);
        refused != source_.refused_initializers.end()) {
      throw Unsupported("initializer '", operand.name, "': ", refused->second);
    }
    const auto found = source_.initializers.find(operand.name);
    if (operand.kind == Kind::Absent || found == source_.initializers.end()) return;
    const bool is_weight = weights_.contains(operand.name);
    operand = {is_weight ? weights_.at(operand.name) : Kind::Constant, operand.name, found->second,
               found->second.dtype()};
    if (source_.nibbles.contains(operand.name)) operand.nibbles = source_.nibbles.at(operand.name);
    if (is_weight && !graph_.weights.contains(operand.name))
      graph_.weights[operand.name].tensor = operand.tensor;
  }

  void add(Operation operation) {
    if (std::ranges::all_of(operation.outputs, &std::string::empty)) return;
    Values inputs;
    GraphNode node = with_context([&] { return describe(operation); },
                                  [&] {
                                    for (Operand& operand : operation.inputs) {
                                      classify(operand);
                                      if (operand.kind == Kind::Data)
                                        inputs.push_back(lowering_.value(operand.name));
                                    }
                                    return record_node(operation, inputs);
                                  });
    const GraphNode& added = graph_.nodes.emplace_back(lowering_.add(std::move(node)));
    // Even a small quantised weight must be seen as one by the layer that reads it.
    if (!inputs.empty() || operation.type.ends_with("DequantizeLinear")) return;
    for (const NamedType& output : added.outputs) {
      const Value value = lowering_.value(output.name);
      const bool is_small =
          output.type.is_concrete() && output.type.shape().num_elements() <= kMostFolded;
      if (!is_small && constant_of(value) == nullptr) continue;
      if (const std::optional<Tensor> known = evaluate(value)) {
        source_.initializers.emplace(output.name, *known);
        folded_.insert(output.name);
      }
    }
  }

  void add_output(const std::string& name) {
    if (source_.nibbles.contains(name))
      refuse(join_text("the output '", name, "' has 4-bit integers"));
    if (source_.initializers.contains(name) && !folded_.contains(name)) {
      add({.type = "Constant",
           .opset = usual_opset(),
           .attributes = {{"value", source_.initializers.at(name)}},
           .outputs = {name}});
    }
    try {
      if (!unknown_.contains(name)) lowering_.value(name);
    } catch (const InvalidArgument&) {
      problems_.push_back(join_text("no node makes the output '", name, '\''));
    }
    const auto declared = source_.declared.find(name);
    graph_.outputs.push_back(
        {name, declared == source_.declared.end() ? TensorType() : declared->second});
  }

  Source source_;
  GraphData graph_;
  Lowering lowering_;
  std::map<std::string, Kind> weights_;
  /// The outputs of vertices that have joined the initializers.
  std::set<std::string> folded_;
  /// The tensors whose types are guessed or missing, since they come from a refused node.
  std::set<std::string> unknown_;
  std::vector<std::string> problems_;
  bool is_unsupported_ = false;
};

}  // namespace
}  // namespace internal

ComputationGraph load_onnx(const std::filesystem::path& path, const OnnxLoadOptions& options) {
  return internal::about_file(path, [&] {
    internal::DataFolders folders = internal::folders_of(path);
    if (options.data_folder) folders.base = *options.data_folder;
    return internal::Importer(internal::read_source(path, folders), options).run();
  });
}

OnnxOutline outline_onnx(const std::filesystem::path& path) {
  const internal::Source source = internal::about_file(
      path, [&] { return internal::read_source(path, internal::folders_of(path)); });
  OnnxOutline outline = {.inputs = source.inputs, .outputs = source.outputs};
  for (const internal::SourceNode& node : source.nodes) ++outline.operators[node.operation.type];
  return outline;
}

ComputationGraph load_onnx(std::span<const std::byte> bytes, const OnnxLoadOptions& options) {
  std::optional<internal::DataFolders> folders;
  if (options.data_folder) folders = {*options.data_folder};
  return internal::Importer(internal::read_source(bytes, folders), options).run();
}

}  // namespace weft
