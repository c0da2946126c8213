// Goal: one objective of a Trainer, or its only losses, with all settings checked and spelled out.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/training_options.h"

namespace weft::internal {

struct Goal {
  /// Empty unless the trainer has objectives.
  std::string name;
  int64_t every = 1;
  /// It shares the trainer's weights. Its outputs are what the losses read, and only the goal's
  /// parameters are trained.
  ComputationGraph graph;
  /// Its `losses` are the goal's. Each has a loss, and the name of its labels if it takes any.
  TrainerOptions options;
  /// What a batch may hold for the other goals.
  std::vector<std::string> spare_inputs;
  std::vector<std::string> spare_labels;
};

/// Throws InvalidArgument for a setting out of range or a name that the graph lacks.
std::vector<Goal> settle_goals(const ComputationGraph& graph, TrainerOptions options);

/// The names of the labels that its losses take, each once.
std::vector<std::string> label_names(const Goal& goal);

}  // namespace weft::internal
