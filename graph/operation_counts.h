// How much arithmetic one call of a graph does.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

struct VertexWork {
  /// Of its first result.
  TensorType type;
  /// In its products, convolutions and recurrences, as their definitions count them.
  int64_t multiply_adds = 0;
};

/// By vertex name, in inference. `shapes` has one for each input.
std::map<std::string, VertexWork> count_operations(const ComputationGraph& graph,
                                                   const std::map<std::string, Shape>& shapes);

}  // namespace weft::internal
