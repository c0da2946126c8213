// The form in which a vertex is saved.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/vertices/op_vertex.h"

namespace weft::internal {

struct StoredVertex {
  std::string type;
  Attributes attributes;
  /// The ops of a vertex that is not built in, so that a program without its code can run it.
  /// A built-in one has none.
  OpVertex ops;
};

/// One per node of the graph, in order.
std::vector<StoredVertex> store_vertices(const ComputationGraph& graph);

/// The built-in or registered vertex of that type, else one that replays the stored ops. Throws
/// Unsupported if there is neither, and InvalidArgument for attributes that do not suit the type.
Vertex restore_vertex(const StoredVertex& stored);

}  // namespace weft::internal
