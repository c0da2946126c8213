// Trains or fine-tunes a model on files, with settings that suit both.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/training/training_options.h"
#include "weft/serialization/data/examples.h"
#include "weft/tools/tasks/overrides.h"
#include "weft/tools/tasks/report.h"

namespace weft::tasks {

/// The updater is AdamW. Its rate rises for a tenth of the run, and then falls to a hundredth.
struct TrainingOptions {
  ExampleOptions data;
  int64_t epochs = 10;
  /// Over all ranks. 0 means 32, or for a language model about a thousand tokens. A model that
  /// fixes its batch size keeps it.
  int64_t batch_size = 0;
  /// The peak. By default 0.003, or 0.0001 if over a million parameters are trained; a new head
  /// then still gets 0.003. Adapters get 0.001.
  std::optional<double> learning_rate;
  double weight_decay = 0.01;
  /// "cross-entropy", "binary", "mse", "mae" or "huber". By default the labels decide.
  std::string loss;
  /// Decides the order, the split, augmentation and a new head.
  uint64_t seed = 0;

  /// Holds out this share of the data, to validate on. By default none, or 0.1 with `patience`.
  std::optional<double> validation_share;
  /// Validates on other data instead.
  std::filesystem::path validation;
  /// If positive, stops after so many epochs without a lower loss, and keeps the best weights.
  int64_t patience = 0;
  Augmentation augmentation;

  /// As in AdaptationOptions.
  bool new_head = false;
  std::string features;
  /// Freezes all but the new head.
  bool head_only = false;
  /// Patterns as for `ComputationGraph::freeze`. They hold for this run, and are not saved.
  std::vector<std::string> freeze;
  std::vector<std::string> unfreeze;
  /// Trains with the rounding of int8, calibrated on the training data, and gives an int8 model.
  bool quantize = false;
  ColumnOptions columns;
  Overrides overrides;

  /// Is written after every epoch. It may exist only if it is also `resume`.
  std::filesystem::path checkpoint;
  /// A checkpoint to go on from. One of other data or another method is refused; `epochs` may grow.
  std::filesystem::path resume;
  std::vector<Listener> listeners;
  /// Shows progress on stderr.
  bool progress = false;
  CompileOptions compile;

  /// Losses as in `loss`, each for one target or output alone.
  std::map<std::string, std::string> target_losses;
  /// The measure that `patience` is about, as EarlyStopping takes it.
  std::string watch;
  /// A folder for TensorBoard.
  std::filesystem::path log_folder;

  /// If positive, freezes the model and trains LoRA adapters of this rank, and any new head. They
  /// stay apart in the result, until `merge_lora`.
  int64_t lora_rank = 0;
  /// As in LoraOptions. By default all products but the last layer get one, and alpha is twice the
  /// rank.
  std::vector<std::string> lora_patterns;
  std::optional<double> lora_alpha;
};

struct Trained {
  /// It stores its class names and preprocessing.
  ComputationGraph graph;
  /// Its evaluation is of the validation data, and empty without any.
  Report report;
  Notes notes;
};

/// Adapts the model to `data`, which is what Examples takes, chooses a loss, and trains. After
/// `join_cluster` the ranks share the work, and all must call it.
Trained train(ComputationGraph model, const std::filesystem::path& data,
              const TrainingOptions& options = {});

/// `train` with a new head, for a pretrained model and classes or a target of your own.
Trained fine_tune(ComputationGraph pretrained, const std::filesystem::path& data,
                  TrainingOptions options = {});

/// `train` step by step, for a program that shows the plan first or interrupts the run. With
/// several ranks, use it within `work_together`. One thread at a time, except for `cancel`.
class Training {
 public:
  /// Does all but the training, so that mistakes show at once.
  Training(ComputationGraph model, const std::filesystem::path& data, TrainingOptions options = {});
  Training(Training&&) noexcept;
  Training& operator=(Training&&) noexcept;
  ~Training();

  FitResult run();
  /// Makes `run` return after the current batch. Safe from any thread and from a signal handler.
  void cancel() noexcept;

  /// The notes since the last call.
  Notes take_notes();
  /// With a copy of the current weights.
  ComputationGraph graph() const;
  /// Writes what `TrainingOptions::resume` reads.
  void save_checkpoint(const std::filesystem::path& path) const;

  /// The data, the method and the losses so far, without an evaluation.
  Report report() const;
  bool has_validation() const;
  /// Of the current weights, on the validation data if there is any, else on the training data.
  Evaluation evaluate() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::tasks
