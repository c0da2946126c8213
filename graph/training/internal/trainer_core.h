// What a Trainer holds, and its work on one batch.
#pragma once

#include <atomic>

#include "weft/graph/training/internal/history.h"
#include "weft/graph/training/internal/stepper.h"
#include "weft/graph/training/trainer.h"

namespace weft::internal {

struct TrainerCore {
  TrainerCore(const ComputationGraph& graph, TrainerOptions options);

  const TrainerOptions& options() const { return stepper.options(); }
  /// The sequence of random numbers for one purpose.
  Random random(std::string_view purpose) const { return Random(history.seed).fork(purpose); }
  /// What the schedule says for the next update.
  double rate_factor() const;
  /// Those of the next batch.
  StepSettings settings(std::span<const int64_t> row_numbers = {}) const;

  /// With `flush`, it updates even if fewer batches than asked for have been accumulated.
  LossMean train(const Batch& batch, std::span<const int64_t> row_numbers, bool flush);
  double evaluate(const DataSource& data, int64_t batch_size);

  NamedTensors copy_weights();
  void set_weights(const NamedTensors& values);

  Stepper stepper;
  History history;
  /// Those of the best epoch of the open run, if early stopping is to restore them.
  NamedTensors best_weights;
  /// Whether the open run came from `restore`.
  bool is_restored = false;
  /// The updates done and planned in the running `fit`.
  int64_t fit_step = 0;
  int64_t fit_steps = 0;
  std::atomic<bool> cancelled = false;
};

/// `Trainer::fit`.
FitResult fit(Trainer& trainer, TrainerCore& core, const DataSource& data,
              const FitOptions& options);

/// `data.read`, checked to give as many rows as were asked for.
Batch read_rows(const DataSource& data, std::span<const int64_t> rows, const Random& random);

/// Cuts a batch of sequences into pieces of at most `length` steps.
std::vector<StepData> cut_into_pieces(const StepData& data, const ComputationGraph& graph,
                                      const std::vector<WeightedLoss>& losses, int64_t length);

}  // namespace weft::internal
