// A new last layer for a model, built or imported.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/cli/models/rescale.h"
#include "weft/graph/computation_graph.h"

namespace weft::cli {

struct HeadOptions {
  int64_t units = 0;
  /// A classifier that gave probabilities, or their logarithms, goes on doing so.
  bool is_classifier = true;
  /// For a regression, what follows the head.
  std::optional<Rescale> rescale;
  /// The tensor that the head reads. By default, what the last linear layer read.
  std::string features;
  uint64_t seed = 0;
};

struct NewHead {
  /// Its first output has the name that it had, unless the head reads that very tensor. Other
  /// outputs that came from the old head are gone, and so are the class names.
  ComputationGraph graph;
  /// The vertex with the fresh weights, and the tensor that it reads.
  std::string vertex;
  std::string features;
};

/// Throws InvalidArgument if there is no last linear layer to be found.
NewHead replace_head(const ComputationGraph& graph, const HeadOptions& options);

}  // namespace weft::cli
