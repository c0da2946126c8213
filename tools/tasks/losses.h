// The losses that suit a model's outputs and its labels.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/training_options.h"
#include "weft/serialization/data/examples.h"
#include "weft/tools/tasks/training.h"

namespace weft::tasks {

/// How many examples tell what kind of labels there are.
inline constexpr int64_t kSampledLabels = 64;

/// Whether these labels of the sample stand for classes. `task` speaks for its first labels.
bool are_classes(const Batch& sample, const NamedTensors::Entry& labels, Task task);

/// "cross-entropy", "binary" or "mse", for the output that has these labels in a sample of `data`.
/// Where the values decide, it reads them all.
std::string usual_loss(const ComputationGraph& graph, const DataSource& data,
                       const NamedTensors::Entry& labels, bool has_classes);

/// Whether the model predicts several columns, so that a row need not have a label for each.
bool may_lack_labels(const ComputationGraph& graph);

struct ChosenLosses {
  std::vector<WeightedLoss> losses;
  /// The name of each, as `TrainingOptions::loss` spells it.
  std::vector<std::string> names;
};

/// One for each output that `data` has labels for. The user's choice comes first, then the
/// loss that the model notes, and then the usual one.
ChosenLosses choose_losses(const ComputationGraph& graph, const DataSource& data, Task task,
                           const TrainingOptions& options);

/// Notes on the graph which outputs were trained as separate tags, since their scores do not show
/// it.
void note_losses(ComputationGraph& graph, const ChosenLosses& chosen);

}  // namespace weft::tasks
