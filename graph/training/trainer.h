// Trainer: adjusts a graph's weights. Each step is one compiled plan.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/error.h"
#include "weft/graph/computation_graph.h"
#include "weft/graph/training/training_options.h"

namespace weft {
namespace internal {
struct TrainerCore;
}

/// A loss or a gradient was NaN or infinite. That step has changed nothing.
class NotFinite : public Error {
 public:
  using Error::Error;
};

/// All that a run needs to go on exactly where it was. Only a Trainer interprets the last two.
struct TrainingState {
  ComputationGraph graph;
  NamedTensors tensors;
  Attributes values;
};

/// What `Trainer::gradients` gives.
struct LossGradients {
  double loss = 0;
  /// By name, for the parameters that are not frozen.
  NamedTensors parameters;
  /// By name, for the floating-point inputs.
  NamedTensors inputs;
};

/// Works on its own copy of the weights. One thread at a time, except for `cancel`.
/// A step that throws changes nothing, and the trainer stays usable. Under truncation, each piece
/// of a batch is a step. cluster.h says how it works on several machines.
class Trainer {
 public:
  /// Throws InvalidArgument for a setting out of range or a name that the graph lacks.
  Trainer(ComputationGraph graph, TrainerOptions options);
  ~Trainer();
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;

  /// Trains for `options.epochs` epochs. If the last call was cut short, here or in the run that
  /// was restored, and had as much data and no more epochs behind it, this completes that call
  /// instead.
  FitResult fit(const DataSource& data, const FitOptions& options = {});
  /// Makes `fit` return after the current batch. Safe from any thread and from a signal handler.
  void cancel() noexcept;

  /// Trains on one batch, and returns the loss it had before. Objectives take their turns on it in
  /// order, each as a step of its own but with the same random numbers. The result is the sum of
  /// their losses.
  double step(const Batch& batch);
  double step(const Tensor& input, const Tensor& labels) { return step(Batch(input, labels)); }
  /// The same for one objective. The batch may lack what only the others need.
  double step(std::string_view objective, const Batch& batch);

  /// Runs the graph as a Model would, on the weights as they are now. It compiles only for new
  /// shapes. `outputs` may name any vertices, and only the inputs that those need must be given.
  NamedTensors predict(const NamedTensors& inputs, const std::vector<std::string>& outputs = {});
  /// The same for one input and one output.
  Tensor predict(const Tensor& input, std::string_view output = {});

  /// The mean loss in inference mode.
  double evaluate(const DataSource& data, int64_t batch_size = 256);
  /// The gradients that `step` would start from, before penalties and clipping. Changes nothing.
  /// This and the next two need the name of an objective if there are several.
  LossGradients gradients(const Batch& batch, std::string_view objective = {});
  /// The same with the graph as it runs in inference: no dropout, and the running statistics of
  /// batch norms. This is the one for saliency maps.
  LossGradients inference_gradients(const Batch& batch, std::string_view objective = {});
  /// The plan that `step` uses for a batch of these shapes.
  PlanSummary explain(const Batch& batch, std::string_view objective = {});

  /// The graph with a copy of the current weights.
  ComputationGraph graph() const;
  /// The same with the averages that `average_decay` asks for, and the current running statistics.
  ComputationGraph averaged_graph() const;
  /// Overwrites the given weights, and keeps the updater's state.
  void set_weights(const NamedTensors& values);
  /// The updates made so far, by the objective that has made the most.
  int64_t num_steps() const;
  /// The rate of the next update, by default of the first objective.
  double learning_rate(std::string_view objective = {}) const;
  /// Replaces the updater's rate, by default for all objectives, without compiling anything. The
  /// rates of groups change in proportion, and the schedule still scales them all. Checkpoints keep
  /// it.
  void set_learning_rate(double rate, std::string_view objective = {});

  /// A copy, for `restore` or `save_checkpoint`.
  TrainingState state() const;
  /// The same without the copy, for saving at once: its tensors change when the trainer goes on.
  TrainingState borrowed_state() const;
  /// Throws InvalidArgument, naming the difference, if the state is of another graph or updater.
  void restore(const TrainingState& state);

 private:
  std::unique_ptr<internal::TrainerCore> core_;
};

}  // namespace weft
