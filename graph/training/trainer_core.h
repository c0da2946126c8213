// What a Trainer holds, and its work on one batch.
#pragma once

#include <atomic>
#include <deque>

#include "weft/graph/distributed/replica.h"
#include "weft/graph/training/history.h"
#include "weft/graph/training/joint_steps.h"
#include "weft/graph/training/live_predictor.h"
#include "weft/graph/training/stepper.h"
#include "weft/graph/training/trainer.h"

namespace weft::internal {

/// What may differ between the ranks' trainers.
enum class Doubt : uint8_t { None, Weights, Everything };

/// What validation finds for each loss. A measure that the loss does not tell has the count 0.
struct Validation {
  LossMean loss;
  LossMean accuracy;
  LossMean error;
};

struct TrainerCore {
  TrainerCore(ComputationGraph given, TrainerOptions options);

  /// For the settings that all goals share.
  const TrainerOptions& options() const { return steppers[0].options(); }
  /// The position of that objective. With no name, of the only goal. Throws InvalidArgument.
  size_t find_goal(std::string_view name) const;
  /// The sequence of random numbers for one purpose.
  Random random(std::string_view purpose) const { return Random(history.seed).fork(purpose); }
  /// What the schedule and `set_learning_rate` say for a goal's next update.
  double rate_factor(size_t goal);
  /// Those of the next batch.
  StepSettings settings(size_t goal, std::span<const int64_t> row_numbers = {});

  // These three are for the body of `Ranks::together`. They give the losses of all goals in a row.

  /// Trains one goal, or each whose turn it is. `batch` holds the rows of `share`. With `flush`, it
  /// updates even if fewer batches than asked for have been accumulated.
  LossMean train(const Batch& batch, const Share& share, bool flush,
                 std::optional<size_t> goal = {});
  /// Trains on this rank's share of `batch`.
  LossMean step(const Batch& batch, std::optional<size_t> goal);
  Validation evaluate(const DataSource& data, int64_t batch_size);

  NamedTensors copy_weights() const;
  void set_weights(const NamedTensors& values);
  /// Those of all goals, under names that tell them apart. They share the live ones' memory.
  Stepper::Tensors update_states();

  /// Its weights are the live ones, so it must not be handed out.
  ComputationGraph graph;
  /// Write into these tensors; do not replace them.
  Stepper::Tensors weights;
  /// One for each goal.
  std::deque<Stepper> steppers;
  /// By goal, the position of its first loss among those of all, and then their number.
  std::vector<size_t> first_losses = {0};
  LivePredictor predictor;
  History history;
  /// Those of the best epoch of the open run, if early stopping is to restore them.
  NamedTensors best_weights;
  /// Whether the open run came from `restore`.
  bool is_restored = false;
  /// The updates done and planned in the running `fit`.
  int64_t fit_step = 0;
  int64_t fit_steps = 0;
  std::atomic<bool> cancelled = false;
  /// By goal, and only among several ranks.
  std::map<size_t, Replica> replicas;
  Doubt doubt = Doubt::Everything;

 private:
  /// Its pieces draw the random numbers from the step `first_step` on.
  void train_goal(size_t goal, const Batch& batch, const Share& share, bool flush,
                  int64_t first_step, LossMean& loss);
  /// False if these goals must take their turns one by one.
  bool train_jointly(const std::vector<size_t>& goals, const Batch& batch, LossMean& loss);
  uint64_t random_key(int64_t step) const { return random("steps").fork(step).key(); }

  JointSteps joint_steps_;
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
