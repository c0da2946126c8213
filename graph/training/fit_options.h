// The settings of one call of `Trainer::fit`, and what it reports.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/training/data.h"

namespace weft {

class Trainer;

/// Numbers by name. With several losses, "loss/OUTPUT" is each one's part of "loss". With
/// validation data, an epoch also has "validation_loss" and, where the loss tells them,
/// "validation_accuracy" or "validation_mean_absolute_error". With several losses, "/OUTPUT"
/// follows these too.
using Measures = std::map<std::string, double>;

/// What a Listener is told after a batch.
struct StepReport {
  /// The updates and the epochs that the trainer has completed.
  int64_t step = 0;
  int64_t epoch = 0;
  double loss = 0;
  double learning_rate = 0;
  Measures measures;
};

/// What a Listener is told after an epoch.
struct EpochReport {
  /// Counts from 1, over the trainer's life.
  int64_t epoch = 0;
  /// The mean over the epoch's examples, each taken when it was trained on.
  double loss = 0;
  std::optional<double> validation_loss;
  double seconds = 0;
  Measures measures;
};

/// Callbacks of `fit`, on its thread. They may read the trainer's graph or state, or stop it.
struct Listener {
  /// After each batch.
  std::function<void(Trainer&, const StepReport&)> on_step;
  std::function<void(Trainer&, const EpochReport&)> on_epoch;
};

/// A number of your own, which joins the measures of each epoch.
struct CustomMeasure {
  std::string name;
  std::function<double(Trainer&)> compute;
  bool higher_is_better = true;
};

struct EarlyStopping {
  /// Stops after this many epochs in a row that fail to beat the best by `min_improvement`.
  int64_t patience = 3;
  double min_improvement = 0;
  /// Ends with the weights of the best epoch.
  bool restore_best = true;
  /// One of the epoch's measures. By default the validation loss if there is one, else the loss.
  std::string watch;
};

struct FitOptions {
  int64_t epochs = 1;
  /// The last batch of an epoch may be shorter.
  int64_t batch_size = 32;
  /// Examples that state a `length` are batched with others of about that length.
  bool shuffle = true;
  /// Evaluated after each epoch. It must outlive the call.
  const DataSource* validation = nullptr;
  std::optional<EarlyStopping> early_stopping;
  std::vector<Listener> listeners;
  /// Shows loss, rate and time left on stderr: as a bar on a terminal, else as occasional lines.
  bool progress = true;
  std::vector<CustomMeasure> measures;
};

struct FitResult {
  enum class End : uint8_t { Finished, StoppedEarly, Cancelled };

  End end = End::Finished;
  /// Those that this call completed.
  std::vector<EpochReport> epochs;
};

}  // namespace weft
