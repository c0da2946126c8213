#include "weft/graph/computation_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "weft/core/text/table.h"
#include "weft/core/text/wording.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/names.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/targets.h"
#include "weft/graph/vertices/op_vertex.h"

namespace weft {
namespace {

using internal::GraphData;

/// In the order of their vertices.
std::vector<std::string> weight_names(const GraphData& graph, std::optional<bool> parameters) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const GraphNode& node : graph.nodes) {
    for (const std::string& name : node.weights) {
      const bool is_parameter = graph.weights.at(name).is_parameter;
      if (parameters.value_or(is_parameter) == is_parameter && seen.insert(name).second)
        names.push_back(name);
    }
  }
  return names;
}

const internal::Weight& find_weight(const GraphData& graph, std::string_view name) {
  const auto found = graph.weights.find(name);
  if (const auto tied = graph.shared.find(std::string(name)); tied != graph.shared.end()) {
    throw InvalidArgument("'", name, "' has no weight of its own, since it shares '", tied->second,
                          "'");
  }
  if (found == graph.weights.end()) {
    throw InvalidArgument("there is no weight '", name, "' among ",
                          text::quoted_list(weight_names(graph, {})));
  }
  return found->second;
}

int64_t count_elements(const GraphData& graph, const std::vector<std::string>& names) {
  int64_t count = 0;
  for (const std::string& name : names) {
    const internal::Weight& weight = graph.weights.at(name);
    if (weight.is_parameter) count += weight.type().shape().num_elements();
  }
  return count;
}

/// A copy of `graph` in which `change` has been applied to the vertices that match. With `frozen`,
/// the matching parameters of the others are frozen or thawed.
template <typename Change>
std::shared_ptr<const GraphData> with_matching(GraphData graph, std::string_view pattern,
                                               const Change& change,
                                               std::optional<bool> frozen = {}) {
  const auto fits = [&](const std::string& name) {
    return internal::matches_within(pattern, name);
  };
  bool found = false;
  for (GraphNode& node : graph.nodes) {
    const bool by_weights = internal::as_imported(node.vertex) != nullptr &&
                            !node.weights.empty() && std::ranges::all_of(node.weights, fits);
    if (by_weights || fits(node.name)) {
      change(node);
      if (frozen) node.exceptions.clear();
      found = true;
      continue;
    }
    for (const std::string& name : node.weights) {
      if (!frozen || !graph.weights.at(name).is_parameter || !internal::matches(pattern, name))
        continue;
      std::erase(node.exceptions, name);
      if (*frozen != node.frozen) node.exceptions.push_back(name);
      found = true;
    }
  }
  if (!found) {
    throw InvalidArgument("'", pattern, "' matches none of the vertices ",
                          text::quoted_list(internal::names_of(graph.nodes)));
  }
  return std::make_shared<const GraphData>(std::move(graph));
}

/// Whether the tensor `later` is computed from `earlier`.
bool follows_from(const GraphData& graph, const std::string& later, const std::string& earlier) {
  std::map<std::string_view, const GraphNode*> makers;
  for (const GraphNode& node : graph.nodes) makers[node.name] = &node;
  for (std::vector<std::string_view> pending = {later}; !pending.empty();) {
    if (pending.back() == earlier) return true;
    const auto maker = makers.extract(pending.back());
    pending.pop_back();
    if (maker)
      pending.insert(pending.end(), maker.mapped()->inputs.begin(), maker.mapped()->inputs.end());
  }
  return false;
}

/// Gives each of the new outputs the target that it had.
void keep_targets(GraphData& graph, const std::vector<std::string>& outputs) {
  std::vector<TableTarget> targets = internal::targets_of(ComputationGraph(graph));
  const auto first = std::ranges::find(targets, outputs[0], &TableTarget::output);
  if (first == targets.end() && follows_from(graph, outputs[0], targets[0].output)) {
    graph.metadata.class_names.clear();
  } else {
    internal::set_first_target(graph.metadata, first == targets.end() ? TableTarget() : *first);
  }
  std::erase_if(targets, [&](const TableTarget& target) {
    return target.name.empty() ||
           std::find(outputs.begin() + 1, outputs.end(), target.output) == outputs.end();
  });
  if (graph.metadata.table) graph.metadata.table->further_targets = std::move(targets);
}

}  // namespace

void internal::check_weight(const GraphData& graph, std::string_view name, const Tensor& value) {
  const TensorType weight = find_weight(graph, name).type();
  if (value.shape() != weight.shape() || !is_floating(value.dtype())) {
    throw InvalidArgument("the weight '", name, "' is ", weight, ", but was given ",
                          describe(value));
  }
}

ComputationGraph::ComputationGraph(GraphData data)
    : data_(std::make_shared<const GraphData>(std::move(data))) {}

const std::vector<NamedType>& ComputationGraph::inputs() const { return data_->inputs; }
const std::vector<NamedType>& ComputationGraph::outputs() const { return data_->outputs; }
const std::vector<GraphNode>& ComputationGraph::nodes() const { return data_->nodes; }
const Metadata& ComputationGraph::metadata() const { return data_->metadata; }

const GraphNode& ComputationGraph::node(std::string_view name) const {
  const auto found = std::ranges::find(nodes(), name, &GraphNode::name);
  if (found == nodes().end()) {
    throw InvalidArgument("there is no vertex '", name, "' among ",
                          text::quoted_list(internal::names_of(nodes())));
  }
  return *found;
}

ComputationGraph ComputationGraph::with_outputs(const std::vector<std::string>& outputs) const {
  GraphData data = *data_;
  internal::set_outputs(data, outputs);
  return internal::assemble(std::move(data), 0);  // No weight is new, so the seed is not used.
}

void internal::set_outputs(GraphData& graph, const std::vector<std::string>& names) {
  if (!graph.outputs.empty() && !names.empty()) keep_targets(graph, names);
  const std::vector<NamedType> before = std::exchange(graph.outputs, {});
  for (const NamedType& output : before) {
    if (std::ranges::count(names, output.name) == 0) set_notes(graph.metadata, output.name);
  }
  for (const std::string& name : names) {
    const auto kept = std::ranges::find(before, name, &NamedType::name);
    graph.outputs.push_back(kept == before.end() ? NamedType{name} : *kept);
  }
}

std::vector<std::string> ComputationGraph::parameter_names() const {
  return weight_names(*data_, true);
}
std::vector<std::string> ComputationGraph::state_names() const {
  return weight_names(*data_, false);
}

int64_t ComputationGraph::num_parameters() const {
  return count_elements(*data_, parameter_names());
}

int64_t ComputationGraph::num_trained_parameters() const {
  return count_elements(*data_, internal::trained_parameters(*data_));
}

Tensor ComputationGraph::weight(std::string_view name) const {
  return find_weight(*data_, name).floats().clone();
}

NamedTensors ComputationGraph::weights() const {
  NamedTensors copies;
  for (const std::string& name : weight_names(*data_, {})) copies.set(name, weight(name));
  return copies;
}

void ComputationGraph::set_weight(std::string_view name, const Tensor& value) {
  set_weights({{std::string(name), value}});
}

void ComputationGraph::set_weights(const NamedTensors& values) {
  GraphData data = *data_;
  for (const auto& [name, value] : values) {
    internal::check_weight(data, name, value);
    internal::Weight& weight = data.weights[name];
    const Tensor floats = value.cast(DType::F32).clone();
    if (!weight.is_quantized()) {
      weight.tensor = floats;
    } else if (!identical(floats, weight.floats())) {
      weight =
          with_context([&] { return join_text("the weight '", name, '\''); },
                       [&] { return internal::quantize_weight(floats, weight.steps.value()); });
    }
  }
  *this = ComputationGraph(std::move(data));
}

void ComputationGraph::freeze(std::string_view pattern) {
  data_ = with_matching(*data_, pattern, [](GraphNode& node) { node.frozen = true; }, true);
}

void ComputationGraph::unfreeze(std::string_view pattern) {
  data_ = with_matching(*data_, pattern, [](GraphNode& node) { node.frozen = false; }, false);
}

void ComputationGraph::hold_statistics(std::string_view pattern, bool held) {
  const auto is_state = [&](const std::string& name) {
    return !data_->weights.at(name).is_parameter;
  };
  data_ = with_matching(*data_, pattern, [&](GraphNode& node) {
    node.statistics_held = held && std::ranges::any_of(node.weights, is_state);
  });
}

void ComputationGraph::set_metadata(Metadata metadata) {
  GraphData data = *data_;
  data.metadata = std::move(metadata);
  *this = ComputationGraph(std::move(data));
}

std::string ComputationGraph::summary() const {
  std::vector<std::vector<std::string>> rows = {{"name", "type", "output", "parameters", "inputs"}};
  for (const NamedType& input : inputs())
    rows.push_back({input.name, "input", to_string(input.type)});
  for (const GraphNode& node : nodes()) {
    const int64_t count = count_elements(*data_, node.weights);
    std::string sources;
    for (const std::string& input : node.inputs) sources += (sources.empty() ? "" : ", ") + input;
    rows.push_back({node.name, node.vertex.type(), to_string(node.outputs[0].type),
                    count == 0 ? "" : join_text(count, node.frozen ? " frozen" : ""), sources});
  }
  return join_text(text::aligned({rows}), num_parameters(), " parameters, of which ",
                   num_trained_parameters(), " are trained\n");
}

}  // namespace weft
