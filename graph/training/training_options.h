// The settings of a Trainer and of one call of its `fit`.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/training/data.h"
#include "weft/graph/training/loss.h"
#include "weft/graph/training/schedule.h"
#include "weft/graph/training/updater.h"

namespace weft {

class Trainer;

/// One of several losses, which are summed.
struct WeightedLoss {
  /// An output of the graph.
  std::string output;
  Loss loss;
  double weight = 1;
  /// The name of its labels in a Batch; by default the output's.
  std::string labels;
};

/// Other settings for some parameters. A parameter belongs to the first group that matches it.
struct ParameterGroup {
  /// Parameter names in which `*` stands for any text, such as "*.bias" or "backbone.*".
  std::vector<std::string> patterns;
  /// Each replaces the trainer's, if given. The schedule scales this rate too.
  std::optional<double> learning_rate;
  std::optional<double> weight_decay;
  std::optional<double> l1;
  std::optional<double> l2;
  std::optional<Updater> updater;
};

struct TrainerOptions {
  /// The loss of a graph with one output. For more, fill `losses` instead.
  Loss loss;
  std::vector<WeightedLoss> losses;
  Updater updater = AdamW{};
  /// Without one, the rate is constant.
  Schedule schedule;
  std::vector<ParameterGroup> groups;

  /// Add l1 * sum(|w|) + l2 / 2 * sum(w^2) to what is minimised, but not to the reported loss.
  double l1 = 0;
  double l2 = 0;
  /// Limits each element of each gradient to this magnitude.
  std::optional<double> clip_value;
  /// Then scales all gradients down together, if their joint L2 norm exceeds this.
  std::optional<double> clip_norm;
  /// Updates once per this many batches, as if they were one. With several losses, the batches
  /// are weighted by their rows, which is exact unless masks or labels leave some terms out.
  int64_t accumulate = 1;
  /// Truncated backpropagation through time: cuts sequences into pieces of this many steps, and
  /// treats each as a batch that starts from the recurrent state of the one before.
  std::optional<int64_t> truncate;

  /// Decides shuffling, dropout and augmentation.
  uint64_t seed = 0;
  /// 0 means `num_threads()`.
  int threads = 0;
  CompileOptions compile;
};

/// What a Listener is told after a batch.
struct StepReport {
  /// The updates and the epochs that the trainer has completed.
  int64_t step = 0;
  int64_t epoch = 0;
  double loss = 0;
  double learning_rate = 0;
};

/// What a Listener is told after an epoch.
struct EpochReport {
  /// Counts from 1, over the trainer's life.
  int64_t epoch = 0;
  /// The mean over the epoch's examples, each taken when it was trained on.
  double loss = 0;
  std::optional<double> validation_loss;
  double seconds = 0;
};

/// Callbacks of `fit`, on its thread. They may read the trainer's graph or state, or stop it.
struct Listener {
  /// After each batch.
  std::function<void(Trainer&, const StepReport&)> on_step;
  std::function<void(Trainer&, const EpochReport&)> on_epoch;
};

/// Watches the validation loss if there is one, else the training loss.
struct EarlyStopping {
  /// Stops after this many epochs in a row that fail to lower the best loss by `min_improvement`.
  int64_t patience = 3;
  double min_improvement = 0;
  /// Ends with the weights of the best epoch.
  bool restore_best = true;
};

struct FitOptions {
  int64_t epochs = 1;
  /// The last batch of an epoch may be shorter.
  int64_t batch_size = 32;
  bool shuffle = true;
  /// Evaluated after each epoch. It must outlive the call.
  const DataSource* validation = nullptr;
  std::optional<EarlyStopping> early_stopping;
  std::vector<Listener> listeners;
  /// Shows loss, rate and time left on stderr: as a bar on a terminal, else as occasional lines.
  bool progress = true;
};

struct FitResult {
  enum class End : uint8_t { Finished, StoppedEarly, Cancelled };

  End end = End::Finished;
  /// Those that this call completed.
  std::vector<EpochReport> epochs;
};

}  // namespace weft
