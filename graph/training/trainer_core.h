// What a Trainer holds, and its work on one batch.
#pragma once

#include <atomic>

#include "weft/graph/distributed/replica.h"
#include "weft/graph/training/history.h"
#include "weft/graph/training/stepper.h"
#include "weft/graph/training/trainer.h"

namespace weft::internal {

/// What may differ between the ranks' trainers.
enum class Doubt : uint8_t { None, Weights, Everything };

struct TrainerCore {
  TrainerCore(ComputationGraph graph, TrainerOptions options);

  const TrainerOptions& options() const { return stepper.options(); }
  /// The sequence of random numbers for one purpose.
  Random random(std::string_view purpose) const { return Random(history.seed).fork(purpose); }
  /// What the schedule says for the next update.
  double rate_factor() const;
  /// Those of the next batch.
  StepSettings settings(std::span<const int64_t> row_numbers = {}) const;

  // These three are for the body of `Ranks::together`.

  /// `batch` holds the rows of `share`. With `flush`, it updates even if fewer batches than asked
  /// for have been accumulated.
  LossMean train(const Batch& batch, const Share& share, bool flush);
  /// Trains on this rank's share of `batch`.
  LossMean step(const Batch& batch);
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
  /// Only among several ranks.
  std::unique_ptr<Replica> replica;
  Doubt doubt = Doubt::Everything;
};

/// `Trainer::fit`.
FitResult fit(Trainer& trainer, TrainerCore& core, const DataSource& data,
              const FitOptions& options);

/// `data.read`, checked to give as many rows as were asked for.
Batch read_rows(const DataSource& data, std::span<const int64_t> rows, const Random& random);

/// The same for a share, which may be empty. Each share of a batch draws other random numbers.
Batch read_share(const DataSource& data, const Share& share, const Random& random);

/// Lines that two graphs have in common if they differ only in their weights' values.
std::vector<std::string> structure_lines(const ComputationGraph& graph);

/// Cuts a batch of sequences into pieces of at most `length` steps.
std::vector<StepData> cut_into_pieces(const StepData& data, const ComputationGraph& graph,
                                      const std::vector<WeightedLoss>& losses, int64_t length);

}  // namespace weft::internal
