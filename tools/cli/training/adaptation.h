// Makes a model fit the data that it is about to be trained on.
#pragma once

#include <cstdint>
#include <string>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/examples.h"

namespace weft::cli {

struct AdaptationOptions {
  bool new_head = false;
  /// As in HeadOptions.
  std::string features;
  ColumnOptions columns;
  uint64_t seed = 0;
};

struct Adapted {
  ComputationGraph graph;
  /// The vertex of a new head, or empty.
  std::string head;
};

/// Gives the model what it lacks: preprocessing, class names, and a new head if one is asked for or
/// if the data has another number of named classes. Says on stderr what it has done.
Adapted adapt(ComputationGraph graph, const Examples& examples, const AdaptationOptions& options);

/// The examples, for the model's own outputs. One score cannot tell many classes apart, so for it
/// whole numbers are quantities unless `options` say otherwise.
Examples open_for(const ComputationGraph& graph, const std::string& path, ExampleOptions options);

}  // namespace weft::cli
