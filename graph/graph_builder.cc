#include "weft/graph/graph_builder.h"

#include <algorithm>

#include "weft/core/text/wording.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/names.h"
#include "weft/graph/output_notes.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/graph/wiring.h"

namespace weft {

GraphBuilder::GraphBuilder() = default;
GraphBuilder::GraphBuilder(const GraphBuilder&) = default;
GraphBuilder::GraphBuilder(GraphBuilder&&) noexcept = default;
GraphBuilder& GraphBuilder::operator=(const GraphBuilder&) = default;
GraphBuilder& GraphBuilder::operator=(GraphBuilder&&) noexcept = default;
GraphBuilder::~GraphBuilder() = default;

GraphBuilder::GraphBuilder(const ComputationGraph& graph)
    : inputs_(graph.inputs()),
      nodes_(graph.nodes()),
      outputs_(graph.outputs()),
      shared_(graph.data().shared),
      adapters_(graph.data().adapters),
      metadata_(graph.metadata()),
      first_input_(inputs_.empty() ? "" : inputs_[0].name) {
  for (const auto& [name, weight] : graph.data().weights)
    weights_.emplace(name, std::make_shared<const internal::Weight>(weight));
}

std::string GraphBuilder::input(std::string_view name, Sizes sizes, DType dtype) {
  inputs_.push_back({join_text(prefix_, name), {dtype, std::move(sizes)}});
  return inputs_.back().name;
}

std::string GraphBuilder::add(std::string_view name, Vertex vertex,
                              std::vector<std::string> inputs) {
  nodes_.push_back({join_text(prefix_, name), std::move(vertex), std::move(inputs)});
  return nodes_.back().name;
}

std::string GraphBuilder::add_after(std::string_view name, const Vertex& vertex,
                                    std::initializer_list<std::string_view> inputs) {
  return add(name, vertex, std::vector<std::string>(inputs.begin(), inputs.end()));
}

std::string GraphBuilder::add(std::string_view prefix, const ComputationGraph& graph,
                              std::vector<std::string> inputs) {
  const std::string start = join_text(prefix_, prefix, '.');
  if (inputs.empty()) {
    for (auto [name, type] : graph.inputs()) {
      // Two towers take the same batch, but not texts of the same length.
      for (int axis = 1; axis < type.rank(); ++axis) {
        if (type[axis].is_name() && type[axis] != type[0])
          type.sizes[axis] = start + type[axis].name();
      }
      inputs.push_back(input(join_text(prefix, '.', name), type.sizes, type.dtype));
    }
  }
  if (inputs.size() != graph.inputs().size()) {
    throw InvalidArgument("the graph '", prefix, "' takes ", internal::describe_all(graph.inputs()),
                          ", but is given ", text::quoted_list(inputs));
  }
  const auto outside = [&](const std::string& name) {
    const auto found = std::ranges::find(graph.inputs(), name, &NamedType::name);
    return found == graph.inputs().end() ? start + name : inputs[found - graph.inputs().begin()];
  };
  for (GraphNode node : graph.nodes()) {
    node.name.insert(0, start);
    node.vertex = internal::under_prefix(node.vertex, start);
    std::ranges::transform(node.inputs, node.inputs.begin(), outside);
    for (std::vector<std::string>* names : {&node.weights, &node.exceptions}) {
      for (std::string& name : *names) name.insert(0, start);
    }
    nodes_.push_back(std::move(node));
  }
  for (const auto& [name, owner] : graph.data().shared) shared_[start + name] = start + owner;
  for (const auto& [name, factor] : graph.data().adapters) adapters_[start + name] = factor;
  for (const auto& [name, weight] : graph.data().weights)
    weights_[start + name] = std::make_shared<const internal::Weight>(weight);
  return outside(graph.outputs()[0].name);
}

std::string GraphBuilder::insert(std::string_view name, Vertex vertex, std::string_view from,
                                 std::string_view to) {
  const auto is_rewired = [&](const GraphNode& node) {
    return (to.empty() || node.name == to) && std::ranges::count(node.inputs, from) > 0;
  };
  if (std::ranges::none_of(nodes_, is_rewired)) {
    throw InvalidArgument("no vertex ", to.empty() ? "" : join_text('\'', to, "' "), "reads '",
                          from, "'");
  }
  const std::string source(from);
  const std::string inserted = join_text(prefix_, name);
  for (GraphNode& node : nodes_) {
    if (is_rewired(node)) std::ranges::replace(node.inputs, source, inserted);
  }
  return add(name, std::move(vertex), std::vector{source});
}

void GraphBuilder::share(std::string_view name, std::string_view owner) {
  shared_.insert_or_assign(std::string(name), std::string(owner));
}

std::vector<GraphNode>::iterator GraphBuilder::release(std::string_view name) {
  const auto found = std::ranges::find(nodes_, name, &GraphNode::name);
  if (found == nodes_.end()) {
    throw InvalidArgument("there is no vertex '", name, "' among ",
                          text::quoted_list(internal::names_of(nodes_)));
  }
  const std::string prefix = found->name + '.';
  for (const std::string& weight : std::exchange(found->weights, {})) {
    const auto uses_it = [&](const GraphNode& node) {
      return std::ranges::count(node.weights, weight) > 0;
    };
    if (std::ranges::none_of(nodes_, uses_it)) weights_.erase(weight);
  }
  std::erase_if(shared_, [&](const auto& share) {
    return share.first == name || share.first.starts_with(prefix);
  });
  if (!outputs_.empty() && outputs_[0].name == name) metadata_.class_names.clear();
  internal::set_notes(metadata_, found->name);
  return found;
}

void GraphBuilder::replace(std::string_view name, Vertex vertex, std::vector<std::string> inputs) {
  const auto old = std::ranges::find(nodes_, name, &GraphNode::name);
  if (old != nodes_.end() && !inputs.empty() && inputs != old->inputs &&
      vertex.type() == old->vertex.type() && vertex.attributes() == old->vertex.attributes()) {
    old->vertex = std::move(vertex);
    old->inputs = std::move(inputs);
    rewired_.push_back(old->name);
    return;
  }
  GraphNode& node = *release(name);
  node = {node.name, std::move(vertex), inputs.empty() ? node.inputs : std::move(inputs)};
}

void GraphBuilder::remove(std::string_view name) {
  if (std::erase_if(inputs_, [&](const NamedType& input) { return input.name == name; }) > 0)
    return;
  nodes_.erase(release(name));
}

ComputationGraph GraphBuilder::build(const std::vector<std::string>& outputs,
                                     const BuildOptions& options) const {
  internal::GraphData data{inputs_, nodes_, outputs_, shared_, {}, metadata_};
  for (const auto& [name, weight] : weights_) data.weights[name] = *weight;
  data.adapters = adapters_;
  internal::set_outputs(data, outputs);
  if (!first_input_.empty() && std::ranges::count(inputs_, first_input_, &NamedType::name) == 0) {
    data.metadata.image.reset();
    data.metadata.table.reset();
  }
  if (options.metadata) data.metadata = *options.metadata;
  return internal::assemble(std::move(data), options.seed, rewired_);
}

}  // namespace weft
