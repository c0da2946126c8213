// What a ComputationGraph holds, for the compiler and for the readers and writers of files.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/weight.h"

namespace weft::internal {

struct GraphData {
  std::vector<NamedType> inputs;
  std::vector<GraphNode> nodes;
  std::vector<NamedType> outputs;
  /// From a parameter, vertex or block to the one whose weights it uses.
  std::map<std::string, std::string> shared;
  std::map<std::string, Weight, std::less<>> weights;
  Metadata metadata;
  /// The inputs whose elements decide a size, so that each new value of them needs its own plan.
  std::vector<std::string> deciding_inputs;
  /// Whether data decides a size or a branch, so that a training step must first find that out.
  bool waits_for_data = false;
  /// The factor of each low-rank adapter, by the name of what it adapts: a weight, or an imported
  /// vertex that multiplies by a constant. adapters.h names its parameters.
  std::map<std::string, double> adapters;
};

/// Checks a description and makes it a graph. It works out the order of the nodes, their `outputs`
/// and `weights`, the outputs' types and which weights are parameters, so a caller need not.
/// An output's given type only names the sizes that turn out to be unknown.
/// With a seed, it drops what no output needs and initialises missing weights. Without, it keeps
/// every input and vertex, and refuses a missing or unused weight. Throws InvalidArgument, naming
/// the vertex. The `rewired` vertices get fresh weights if theirs no longer fit.
ComputationGraph assemble(GraphData data, std::optional<uint64_t> seed = {},
                          const std::vector<std::string>& rewired = {});

/// Names new outputs. Class names and targets stay with the outputs that had them. A new first
/// output that is computed from the old one takes over its target.
void set_outputs(GraphData& graph, const std::vector<std::string>& names);

/// Throws InvalidArgument unless the graph has that weight and `value` could replace it.
void check_weight(const GraphData& graph, std::string_view name, const Tensor& value);

/// The parameters that no frozen vertex uses, in the order of their vertices.
std::vector<std::string> trained_parameters(const GraphData& graph);
/// Makes those the given ones, and leaves each vertex to run as it did.
void train_only(GraphData& graph, const std::set<std::string>& parameters);

}  // namespace weft::internal
