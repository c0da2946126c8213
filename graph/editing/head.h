// A new last layer for a model, built or imported.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft {

struct HeadOptions {
  /// The number of classes, or of numbers to predict.
  int64_t units = 0;
  /// A classifier that gave probabilities, or their logarithms, goes on doing so.
  bool is_classifier = true;
  /// The tensor that the head reads. By default, what the last linear layer read.
  std::string features;
  uint64_t seed = 0;
  /// For a regression, the output may be `head * factors + offsets`, which keeps the head's own
  /// numbers near 1. Both are empty, or hold one number for all units, or one for each.
  std::vector<double> factors;
  std::vector<double> offsets;
};

struct NewHead {
  /// Its first output has the name that it had, unless the head reads that very tensor. Other
  /// outputs that came from the old head are gone, and so are the class names.
  ComputationGraph graph;
  /// The vertex with the fresh weights, and the tensor that it reads.
  std::string vertex;
  std::string features;
};

/// Replaces the last linear layer before the first output, and what follows it. Throws
/// InvalidArgument if there is no such layer.
NewHead replace_head(const ComputationGraph& graph, const HeadOptions& options);

}  // namespace weft
