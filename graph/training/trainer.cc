#include "weft/graph/training/trainer.h"

#include <algorithm>

#include "weft/graph/distributed/agreement.h"
#include "weft/graph/settings.h"
#include "weft/graph/training/trainer_core.h"
#include "weft/graph/training/update.h"

namespace weft {

using namespace internal;

namespace {

// The prefixes of a TrainingState's tensors.
const std::string kUpdatePrefix = "update/";
const std::string kBestPrefix = "best/";

void require_same_structure(const ComputationGraph& stored, const ComputationGraph& own) {
  const std::vector<std::string> theirs = structure_lines(stored);
  const std::vector<std::string> ours = structure_lines(own);
  const auto [their, our] = std::ranges::mismatch(theirs, ours);
  if (their != theirs.end() && our != ours.end()) {
    throw InvalidArgument("the state is of another graph: it has ", *their, " where this one has ",
                          *our);
  }
}

NamedTensors under_prefix(const NamedTensors& tensors, const std::string& prefix) {
  NamedTensors found;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) found.set(name.substr(prefix.size()), tensor.clone());
  }
  return found;
}

void require_same_updater(const NamedTensors& stored, const Stepper::Tensors& own) {
  for (const auto& [name, tensor] : stored) {
    if (!own.contains(name) || describe(own.at(name)) != describe(tensor)) {
      throw InvalidArgument("the state is of another updater: this one has no use for '", name,
                            "'");
    }
  }
  for (const auto& [name, tensor] : own) {
    if (stored.find(name) == nullptr)
      throw InvalidArgument("the state is of another updater: it lacks '", name, "'");
  }
}

History read_history(const Attributes& values, const TrainerCore& core) {
  const auto history = with_context([] { return "the state"; },
                                    [&] { return detail::read_fields<History>(values); });
  const OpenRun run = history.run.value_or(OpenRun{});
  for (const std::vector<int64_t>* counts :
       {&history.further_updates, &history.further_accumulated}) {
    if (counts->size() + 1 != core.steppers.size() ||
        std::ranges::any_of(*counts, [](int64_t count) { return count < 0; }))
      throw InvalidArgument("the state is of a trainer with other objectives");
  }
  for (const double scale : history.rate_scales) require_at_least("the state's rate", scale, 0);
  if (std::min({history.updates, history.batches, history.accumulated, run.first_epoch,
                run.next_batch, history.rounds}) < 0 ||
      run.first_epoch > history.epochs() || run.loss.sums.size() != run.loss.counts.size() ||
      history.watched_losses.size() != history.training_losses.size()) {
    throw InvalidArgument("the state's counts contradict each other");
  }
  return history;
}

ComputationGraph with_copies(const ComputationGraph& graph, const Stepper::Tensors& weights) {
  GraphData data = graph.data();
  for (const auto& [name, tensor] : weights) data.weights.at(name).tensor = tensor.clone();
  return ComputationGraph(std::move(data));
}

LossGradients find_gradients(TrainerCore& core, StepKind kind, const Batch& batch,
                             std::string_view objective) {
  const size_t goal = core.find_goal(objective);
  Stepper& stepper = core.steppers[goal];
  const StepResults results = stepper.run(kind, stepper.conform(batch), core.settings(goal));
  LossGradients gradients{.loss = results.loss.mean()};
  for (const std::string& name : trained_parameters(stepper.graph().data())) {
    gradients.parameters.set(name, results.gradients.at(name));
  }
  for (const NamedType& input : stepper.graph().inputs()) {
    if (const Tensor* found = results.gradients.find(input_gradient_port(input.name)))
      gradients.inputs.set(input.name, *found);
  }
  return gradients;
}

}  // namespace

Trainer::Trainer(ComputationGraph graph, TrainerOptions options)
    : core_(std::make_unique<TrainerCore>(std::move(graph), std::move(options))) {}
Trainer::~Trainer() = default;
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;

FitResult Trainer::fit(const DataSource& data, const FitOptions& options) {
  FitResult result;
  world().together([&] { result = internal::fit(*this, *core_, data, options); });
  return result;
}

void Trainer::cancel() noexcept { core_->cancelled = true; }

double Trainer::step(const Batch& batch) {
  double loss = 0;
  world().together([&] { loss = core_->step(batch, {}).mean(); });
  return loss;
}

double Trainer::step(std::string_view objective, const Batch& batch) {
  double loss = 0;
  world().together([&] { loss = core_->step(batch, core_->find_goal(objective)).mean(); });
  return loss;
}

NamedTensors Trainer::predict(const NamedTensors& inputs, const std::vector<std::string>& outputs) {
  return core_->predictor.run(core_->graph, core_->options(), inputs, outputs,
                              core_->random("predictions").fork(core_->history.batches));
}

Tensor Trainer::predict(const Tensor& input, std::string_view output) {
  std::vector<std::string> outputs;
  if (!output.empty()) outputs.emplace_back(output);
  return only_output(predict(NamedTensors{{"", input}}, outputs));
}

double Trainer::evaluate(const DataSource& data, int64_t batch_size) {
  double loss = 0;
  world().together([&] {
    require_at_least("batch_size", batch_size, 1);
    if (data.size() <= 0) throw InvalidArgument("there are no examples to evaluate on");
    require_same_data("the data to evaluate on", data, batch_size);
    loss = core_->evaluate(data, batch_size).loss.mean();
  });
  return loss;
}

LossGradients Trainer::gradients(const Batch& batch, std::string_view objective) {
  return find_gradients(*core_, StepKind::Gradients, batch, objective);
}

LossGradients Trainer::inference_gradients(const Batch& batch, std::string_view objective) {
  return find_gradients(*core_, StepKind::InferenceGradients, batch, objective);
}

PlanSummary Trainer::explain(const Batch& batch, std::string_view objective) {
  const size_t goal = core_->find_goal(objective);
  Stepper& stepper = core_->steppers[goal];
  return stepper.explain(StepKind::Update, stepper.conform(batch), core_->settings(goal));
}

ComputationGraph Trainer::graph() const { return with_copies(core_->graph, core_->weights); }

ComputationGraph Trainer::averaged_graph() const {
  if (!core_->options().average_decay)
    throw InvalidArgument("the trainer keeps no average; give it an `average_decay`");
  Stepper::Tensors weights = core_->weights;
  for (size_t goal = 0; Stepper& stepper : core_->steppers) {
    if (core_->history.updates_of(goal++) == 0) continue;
    for (const std::string& name : trained_parameters(stepper.graph().data()))
      weights.at(name) = stepper.update_state().at(average_state(name));
  }
  return with_copies(core_->graph, weights);
}

void Trainer::set_weights(const NamedTensors& values) { core_->set_weights(values); }

int64_t Trainer::num_steps() const { return core_->history.most_updates(); }

double Trainer::learning_rate(std::string_view objective) const {
  const size_t goal = objective.empty() ? 0 : core_->find_goal(objective);
  return core_->steppers[goal].options().updater.learning_rate() * core_->rate_factor(goal);
}

void Trainer::set_learning_rate(double rate, std::string_view objective) {
  require_at_least("the learning rate", rate, 0);
  std::vector<double> scales = core_->history.rate_scales;
  scales.resize(core_->steppers.size(), 1);
  for (size_t goal = 0; goal < scales.size(); ++goal) {
    if (!objective.empty() && goal != core_->find_goal(objective)) continue;
    const double own = core_->steppers[goal].options().updater.learning_rate();
    require_positive("to be changed, the updater's own learning_rate", own);
    scales[goal] = rate / own;
  }
  core_->history.rate_scales = std::move(scales);
}

TrainingState Trainer::state() const {
  const TrainingState borrowed = borrowed_state();
  TrainingState state{graph(), {}, borrowed.values};
  for (const auto& [name, tensor] : borrowed.tensors) state.tensors.set(name, tensor.clone());
  return state;
}

TrainingState Trainer::borrowed_state() const {
  TrainingState state{core_->graph, {}, detail::write_fields(core_->history)};
  for (const auto& [name, tensor] : core_->update_states())
    state.tensors.set(kUpdatePrefix + name, tensor);
  for (const auto& [name, tensor] : core_->best_weights)
    state.tensors.set(kBestPrefix + name, tensor);
  return state;
}

void Trainer::restore(const TrainingState& state) {
  if (core_->fit_steps > 0) throw InvalidArgument("a state cannot be restored while `fit` runs");
  Stepper::Tensors own = core_->update_states();
  NamedTensors update_state = under_prefix(state.tensors, kUpdatePrefix);
  // Format version 1 held one sum for all the losses.
  for (const auto& [name, tensor] : own) {
    if (internal::is_further_accumulator(name) && update_state.find(name) == nullptr)
      update_state.set(name, Tensor::zeros(tensor.dtype(), tensor.shape()));
  }
  NamedTensors best_weights = under_prefix(state.tensors, kBestPrefix);
  require_same_structure(state.graph, core_->graph);
  require_same_updater(update_state, own);
  for (const auto& [name, weight] : core_->graph.data().weights) {
    if (!core_->weights.contains(name) &&
        !identical(weight.tensor.get(), state.graph.data().weights.at(name).tensor.get()))
      throw InvalidArgument("the state is of a model with another '", name,
                            "', which training does not change");
  }
  for (const auto& [name, tensor] : best_weights) check_weight(core_->graph.data(), name, tensor);
  core_->history = read_history(state.values, *core_);

  for (auto& [name, tensor] : core_->weights)
    tensor.copy_from(state.graph.data().weights.at(name).floats());
  for (const auto& [name, tensor] : update_state) own.at(name).copy_from(tensor);
  core_->best_weights = std::move(best_weights);
  core_->is_restored = true;
  core_->doubt = Doubt::Everything;
}

}  // namespace weft
