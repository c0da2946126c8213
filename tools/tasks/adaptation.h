// Makes a model fit the data that it is about to be trained on.
#pragma once

#include <cstdint>
#include <string>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/data/examples.h"
#include "weft/tools/tasks/messages.h"

namespace weft::tasks {

struct AdaptationOptions {
  /// Replaces the last linear layer by one for the data's classes or target.
  bool new_head = false;
  /// Puts a new head on this tensor instead.
  std::string features;
  /// For a model that stores no columns.
  ColumnOptions columns;
  /// Of a new head's weights.
  uint64_t seed = 0;
};

struct Adapted {
  ComputationGraph graph;
  /// The vertex of a new head, or empty.
  std::string head;
  Notes notes;
};

/// Gives the model what it lacks: preprocessing, class names, and a new head if one is asked for or
/// if it names no classes and has another number of them. `train` does this by itself; call it to
/// go on with a Trainer of your own.
Adapted adapt(ComputationGraph model, const Examples& examples, AdaptationOptions options = {});

}  // namespace weft::tasks
