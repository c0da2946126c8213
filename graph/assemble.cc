// Checks a graph's description, and completes it.
#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/timeline.h"
#include "weft/graph/lowering.h"
#include "weft/graph/vertices/op_vertex.h"

namespace weft::internal {
namespace {

/// Which nodes each node reads from.
class Wiring {
 public:
  explicit Wiring(const GraphData& graph) : nodes_(graph.nodes) {
    const auto claim = [&](const std::string& name, std::optional<size_t> node) {
      if (name.empty()) throw InvalidArgument("an input or a vertex has an empty name");
      if (!makers_.emplace(name, node).second)
        throw InvalidArgument("the name '", name, "' is used twice");
    };
    for (const NamedType& input : graph.inputs) claim(input.name, std::nullopt);
    for (size_t i = 0; i < nodes_.size(); ++i) {
      claim(nodes_[i].name, i);
      const OpVertex* imported = as_imported(nodes_[i].vertex);
      if (imported == nullptr) continue;
      for (const Port& result : imported->inference->outputs | std::views::drop(1))
        claim(result.name, i);
    }
  }

  /// The node behind "vertex" or "vertex:result"; empty for an input of the graph.
  std::optional<size_t> maker(const std::string& name) const {
    auto found = makers_.find(name);
    if (found == makers_.end()) found = makers_.find(name.substr(0, name.rfind(':')));
    if (found == makers_.end()) throw InvalidArgument("there is no input or vertex '", name, "'");
    return found->second;
  }

  /// `roots` and all that they read from, each after its inputs and otherwise in the given order.
  std::vector<size_t> sorted(const std::vector<size_t>& roots) const {
    enum Mark : uint8_t { Unseen, Open, Done };
    std::vector<Mark> marks(nodes_.size(), Unseen);
    std::vector<size_t> order;
    // An explicit stack, since a chain of vertices may be longer than the call stack is deep.
    std::vector<Visit> path;
    const auto enter = [&](size_t node) {
      if (marks[node] == Open) refuse_cycle(path, node);
      if (marks[node] == Unseen) path.push_back({node});
      marks[node] = std::max(marks[node], Open);
    };
    for (const size_t root : roots) {
      for (enter(root); !path.empty();) {
        const GraphNode& node = nodes_[path.back().node];
        if (const size_t next = path.back().next_input++; next < node.inputs.size()) {
          const auto source = with_context([&] { return describe(node); },
                                           [&] { return maker(node.inputs[next]); });
          if (source) enter(*source);
        } else {
          marks[order.emplace_back(path.back().node)] = Done;
          path.pop_back();
        }
      }
    }
    return order;
  }

 private:
  struct Visit {
    size_t node = 0;
    size_t next_input = 0;
  };

  [[noreturn]] void refuse_cycle(const std::vector<Visit>& path, size_t start) const {
    std::string cycle;
    for (auto visit = std::ranges::find(path, start, &Visit::node); visit != path.end(); ++visit) {
      cycle += join_text('\'', nodes_[visit->node].name, "' reads ");
    }
    throw InvalidArgument("the graph has a cycle: ", cycle, '\'', nodes_[start].name, '\'');
  }

  const std::vector<GraphNode>& nodes_;
  std::map<std::string, std::optional<size_t>> makers_;
};

std::vector<GraphNode> select(const std::vector<GraphNode>& nodes,
                              const std::vector<size_t>& order) {
  std::vector<GraphNode> selected;
  selected.reserve(order.size());
  for (const size_t index : order) selected.push_back(nodes[index]);
  return selected;
}

void sort_nodes(GraphData& graph) {
  std::vector<size_t> all(graph.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  graph.nodes = select(graph.nodes, Wiring(graph).sorted(all));
}

/// Forgets the columns of a table that feed only inputs which are not among `kept`.
void drop_unneeded_columns(GraphData& graph, const std::set<std::string>& kept) {
  if (!graph.metadata.table) return;
  std::vector<TableColumn>& columns = graph.metadata.table->columns;
  const bool keeps_unnamed = std::ranges::any_of(graph.inputs, [&](const NamedType& input) {
    return kept.contains(input.name) &&
           std::ranges::count(columns, input.name, &TableColumn::input) == 0;
  });
  std::erase_if(columns, [&](const TableColumn& column) {
    return column.input.empty() ? !keeps_unnamed : !kept.contains(column.input);
  });
}

/// Keeps the order of the nodes.
void drop_unneeded(GraphData& graph) {
  const Wiring wiring(graph);
  std::vector<size_t> roots;
  std::set<std::string> read;
  for (const NamedType& output : graph.outputs) {
    read.insert(output.name);
    if (const auto node = wiring.maker(output.name)) roots.push_back(*node);
  }
  std::vector<size_t> needed = wiring.sorted(roots);
  std::ranges::sort(needed);
  graph.nodes = select(graph.nodes, needed);
  for (const GraphNode& node : graph.nodes) read.insert(node.inputs.begin(), node.inputs.end());
  const auto is_unread = [&](const NamedType& input) { return !read.contains(input.name); };
  if (graph.inputs.size() > 1 && std::ranges::any_of(graph.inputs, is_unread))
    drop_unneeded_columns(graph, read);
  std::erase_if(graph.inputs, is_unread);
}

void type_outputs(GraphData& graph, const Lowering& lowering) {
  if (graph.outputs.empty()) throw InvalidArgument("a graph needs at least one output");
  std::set<std::string> seen;
  for (NamedType& output : graph.outputs) {
    if (!seen.insert(output.name).second)
      throw InvalidArgument("the output '", output.name, "' is listed twice");
    const Sizes declared = output.type.sizes;
    output.type = with_context([] { return "the graph's outputs"; },
                               [&] { return lowering.value(output.name).type(); });
    output.type.contents.reset();
    if (declared.size() != output.type.sizes.size()) continue;
    for (size_t axis = 0; axis < declared.size(); ++axis) {
      Size& size = output.type.sizes[axis];
      if (size == Size() && declared[axis].is_name()) size = declared[axis];
    }
  }
}

void check_sharing(const GraphData& graph, const Lowering& lowering) {
  for (const auto& [name, owner] : graph.shared) {
    if (!lowering.used_shares().contains(name)) {
      throw InvalidArgument("'", name, "' is to share the weights of '", owner,
                            "', but nothing of that full name has any");
    }
  }
  for (const auto& [name, declaration] : lowering.declarations()) {
    if (!declaration.has_owner && !graph.weights.contains(name)) {
      throw InvalidArgument("'", name, "' is to be shared, but there is no such weight");
    }
  }
}

/// Inference and training must see the same weights, or one of them would find some missing.
void check_same_weights(const Lowering& training, const Lowering& inference) {
  for (const auto& [name, declaration] : inference.declarations()) {
    const auto twin = training.declarations().find(name);
    if (twin == training.declarations().end() || twin->second.shape != declaration.shape) {
      throw InvalidArgument("the weight '", name, "' differs between training and inference");
    }
  }
}

Tensor initialize(const std::string& name, const Declaration& declaration, uint64_t seed) {
  return with_context(
      [&] { return join_text("the weight '", name, '\''); },
      [&] { return declaration.initializer.generate(declaration.shape, Random(seed).fork(name)); });
}

/// All or none, since a trained bias means nothing beside a fresh weight.
void drop_unfit_weights(GraphData& graph, const GraphNode& node,
                        const std::map<std::string, Declaration>& declarations) {
  const auto is_unfit = [&](const std::string& name) {
    const auto found = graph.weights.find(name);
    return found != graph.weights.end() &&
           found->second.type().shape() != declarations.at(name).shape;
  };
  if (std::ranges::none_of(node.weights, is_unfit)) return;
  for (const std::string& name : node.weights) graph.weights.erase(name);
}

void settle_weights(GraphData& graph, const std::map<std::string, Declaration>& declarations,
                    std::optional<uint64_t> seed) {
  std::erase_if(graph.weights, [&](const auto& weight) {
    const bool unused = !declarations.contains(weight.first);
    if (unused && !seed) throw InvalidArgument("no vertex uses the weight '", weight.first, "'");
    return unused;
  });
  for (const auto& [name, declaration] : declarations) {
    if (!graph.weights.contains(name)) {
      if (!seed) throw InvalidArgument("the weight '", name, "' is missing");
      graph.weights[name].tensor = initialize(name, declaration, *seed);
    }
    Weight& weight = graph.weights[name];
    weight.is_parameter = declaration.is_parameter;
    try {
      weight.check(declaration.shape);
    } catch (const InvalidArgument& problem) {
      throw InvalidArgument("the weight '", name, "' ", problem.what(),
                            seed ? "; replace the vertex to give it fresh weights" : "");
    }
  }
}

}  // namespace

ComputationGraph assemble(GraphData data, std::optional<uint64_t> seed,
                          const std::vector<std::string>& rewired) {
  separate_origins(data.nodes);
  sort_nodes(data);
  std::optional<Lowering> inference;
  const auto lower_inference = [&] {
    inference.emplace(data, LoweringMode{});
    for (const GraphNode& node : data.nodes) inference->add(node);
  };
  // Mistakes are reported even in the vertices that are about to be dropped.
  lower_inference();
  type_outputs(data, *inference);
  check_sharing(data, *inference);
  if (seed) {
    const size_t before = data.nodes.size() + data.inputs.size();
    drop_unneeded(data);
    if (data.nodes.size() + data.inputs.size() != before) lower_inference();
  }

  Lowering training(data, {.training = true});
  for (GraphNode& node : data.nodes) {
    // A frozen vertex may thaw, so it is checked as if it had.
    const GraphNode lowered = training.add({.name = node.name,
                                            .vertex = node.vertex,
                                            .inputs = node.inputs,
                                            .exceptions = node.exceptions});
    node.outputs = lowered.outputs;
    node.weights = lowered.weights;
    node.exceptions = lowered.exceptions;
  }
  check_same_weights(training, *inference);
  data.deciding_inputs = find_deciding_inputs(inference->builder().function());
  data.waits_for_data =
      !Timeline(training.builder().function(), data.deciding_inputs).is_one_stage() ||
      !Timeline(inference->builder().function(), data.deciding_inputs).is_one_stage();
  for (const GraphNode& node : data.nodes) {
    if (std::ranges::count(rewired, node.name) > 0)
      drop_unfit_weights(data, node, training.declarations());
  }
  settle_weights(data, training.declarations(), seed);
  std::erase_if(data.shared,
                [&](const auto& share) { return !training.used_shares().contains(share.first); });
  std::erase_if(data.adapters, [&](const auto& adapter) {
    return !training.used_adapters().contains(adapter.first);
  });
  close_gradients(inference->builder().finish());  // For its errors.
  return ComputationGraph(std::move(data));
}

std::vector<std::string> trained_parameters(const GraphData& graph) {
  std::set<std::string> skipped;
  for (const GraphNode& node : graph.nodes) {
    for (const std::string& name : node.weights) {
      if (node.frozen != (std::ranges::count(node.exceptions, name) > 0)) skipped.insert(name);
    }
  }
  std::vector<std::string> names;
  for (const GraphNode& node : graph.nodes) {
    for (const std::string& name : node.weights) {
      const Weight& weight = graph.weights.at(name);
      if (weight.is_parameter && !weight.is_quantized() && skipped.insert(name).second)
        names.push_back(name);
    }
  }
  return names;
}

void train_only(GraphData& graph, const std::set<std::string>& parameters) {
  for (GraphNode& node : graph.nodes) {
    node.exceptions.clear();
    std::ranges::copy_if(
        node.weights, std::back_inserter(node.exceptions), [&](const std::string& name) {
          return graph.weights.at(name).is_parameter && parameters.contains(name) == node.frozen;
        });
  }
}

}  // namespace weft::internal
