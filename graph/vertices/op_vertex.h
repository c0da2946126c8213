// OpVertex: a vertex given by its ops rather than by code. An imported node is one, and so is a
// saved vertex whose type the program has not registered.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/vertex.h"

namespace weft::internal {

/// The functions' Data and Mask inputs are named by their position: "0", "1" and so on. Their other
/// inputs are weights, and their Data outputs the vertex's results.
struct OpVertex {
  VertexResults build(VertexContext& context, std::span<const Value> given) const;

  /// Whether the ops are right for these, being like those that they were recorded on.
  bool accepts(std::span<const Value> inputs) const;

  FunctionPointer inference;
  /// Null if it is the same.
  FunctionPointer training;
  /// Whether its weights and further results have the names of their ports in the graph, with
  /// nothing of the vertex's own name. Several such vertices may then use one weight.
  bool has_full_names = false;
  /// Stands for the model that it came from. Only vertices of one model share by name.
  std::shared_ptr<const void> origin;
};

/// Null unless `vertex` is an OpVertex with full names.
const OpVertex* as_imported(const Vertex& vertex);

/// The vertex as part of a graph whose names all gain `prefix`. It draws other random numbers.
Vertex under_prefix(const Vertex& vertex, const std::string& prefix);

/// Marks the origin of imported vertices that have none. Where those of two origins name one
/// weight, the newcomer's is renamed "VERTEX/NAME".
void separate_origins(std::vector<GraphNode>& nodes);

}  // namespace weft::internal
