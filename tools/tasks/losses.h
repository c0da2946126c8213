// The losses that suit a model's outputs and its labels.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/training_options.h"
#include "weft/serialization/data/examples.h"

namespace weft::tasks {

/// How many examples tell what kind of labels there are.
inline constexpr int64_t kSampledLabels = 64;

/// Whether these labels of the sample stand for classes. `task` speaks for its first labels.
bool are_classes(const Batch& sample, const NamedTensors::Entry& labels, Task task);

/// "cross-entropy", "binary" or "mse", for the output that has these labels in a sample of `data`.
/// Where the values decide, it reads them all.
std::string usual_loss(const ComputationGraph& graph, const DataSource& data,
                       const NamedTensors::Entry& labels, bool has_classes);

struct ChosenLosses {
  std::vector<WeightedLoss> losses;
  /// The name of each, as `TrainingOptions::loss` spells it.
  std::vector<std::string> names;
};

/// One for each output that `data` has labels for. `name` is the user's choice for all. If it
/// is empty, the loss that the model notes comes before the usual one.
ChosenLosses choose_losses(const ComputationGraph& graph, const DataSource& data, Task task,
                           const std::string& name);

/// Notes on the graph which outputs were trained as separate tags, since their scores do not show
/// it.
void note_losses(ComputationGraph& graph, const ChosenLosses& chosen);

}  // namespace weft::tasks
