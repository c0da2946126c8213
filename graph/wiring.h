// Questions about how a graph is wired.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

struct GraphTensor {
  TensorType type;
  /// Points into the graph. Null for an input.
  const GraphNode* maker = nullptr;
};

/// The inputs and the results of every vertex, by name.
std::map<std::string, GraphTensor> tensors_of(const ComputationGraph& graph);

/// The tensors `sources`, and all that are computed from any of them.
std::set<std::string> reached_from(const ComputationGraph& graph,
                                   const std::vector<std::string>& sources);

/// The number of elements in the vertex's parameters.
int64_t count_parameters(const ComputationGraph& graph, const GraphNode& node);

/// The size of the axis that holds classes or features, 1 if there is none, or 0 if it is open.
int64_t width_of(const TensorType& type);
/// The same for an output, wherever the graph notes that its features lie.
int64_t width_of(const ComputationGraph& graph, const std::string& output);

/// Such as "'a' f32[batch,2], 'b' i64[]", or "nothing".
std::string describe_all(const std::vector<NamedType>& ports);

}  // namespace weft::internal
