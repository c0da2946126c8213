// Stepper: the updater's state for one goal, and the plans that work on it and on the live weights.
#pragma once

#include <map>
#include <span>
#include <string>

#include "weft/graph/runtime/constants.h"
#include "weft/graph/runtime/plan_cache.h"
#include "weft/graph/runtime/workspace.h"
#include "weft/graph/training/goal.h"
#include "weft/graph/training/history.h"
#include "weft/graph/training/step_function.h"

namespace weft::internal {

/// The numbers that change from step to step without changing the plan.
struct StepSettings {
  double rate_factor = 1;
  double update_number = 1;
  uint64_t random_key = 0;
  /// What errors call the batch's rows.
  std::span<const int64_t> row_numbers;
  /// Where this rank's share starts in the batch.
  int64_t first_row = 0;
};

struct StepResults {
  LossMean loss;
  NamedTensors carried;
  NamedTensors gradients;
};

/// What the plans of one rank among several read and write beyond a Stepper's own tensors.
struct StepPorts {
  /// By name: the Gradient inputs and further Settings, and where the Gradient outputs go.
  const std::map<std::string, Tensor>* inputs = nullptr;
  const std::map<std::string, Tensor>* outputs = nullptr;
  std::function<void(size_t)> after_step;
};

/// `cause` is what `Stepper::diagnose` found.
[[noreturn]] void throw_not_finite(const GuardFailure& failure, const std::string& cause);

class Stepper {
 public:
  using Tensors = std::map<std::string, Tensor>;
  static constexpr size_t kMostPlans = 1024;
  static constexpr int64_t kMostPlanBytes = int64_t{256} << 20;

  /// It writes into the weights of the goal's graph, which must be f32 unless they are quantised.
  explicit Stepper(Goal goal);

  /// The batch under the graph's names and in its types. Throws InvalidArgument.
  StepData conform(const Batch& batch) const;
  /// Throws NotFinite, saying where the trouble began, if a guard stops the step.
  StepResults run(StepKind kind, const StepData& data, const StepSettings& settings);
  PlanSummary explain(StepKind kind, const StepData& data, const StepSettings& settings);

  // The parts of `run`, for use within a ThreadScope of `options().threads`.

  PlanCache::Key key_of(StepKind kind, const StepData& data) const;
  Function function(StepKind kind, const StepData& data);
  /// Null for a plan's input that is none of these, or that is empty.
  const void* address_of(Role role, const std::string& name, const StepData& data,
                         const StepSettings& settings) const;
  std::shared_ptr<const Plan> plan(StepKind kind, const StepData& data);
  Plan compile(Function function);
  StepResults execute(const Plan& plan, const StepData& data, const StepSettings& settings,
                      const StepPorts& ports = {});
  /// The first input, weight or vertex that is not finite, as a clause; empty if none is.
  std::string diagnose(const StepData& data, const StepSettings& settings);

  const Goal& goal() const { return goal_; }
  /// Its weights are the live ones, so it must not be handed out.
  const ComputationGraph& graph() const { return goal_.graph; }
  const TrainerOptions& options() const { return goal_.options; }
  bool has_sparse_tables() const { return !common_.sparse_tables.empty(); }
  /// Write into these tensors; do not replace them.
  Tensors& update_state() { return update_state_; }

 private:
  /// `data` with what a trial finds, if the graph waits for data.
  std::optional<StepData> discover(StepKind kind, const StepData& data,
                                   const StepSettings& settings);

  Goal goal_;
  std::vector<std::string> label_names_;
  Tensors weights_;
  Tensors update_state_;
  CommonParts common_;
  ConstantCache constants_;
  PlanCache plans_{kMostPlans, kMostPlanBytes};
  /// Apart, so that they do not crowd out the plans that they go with.
  PlanCache count_plans_{kMostPlans, kMostPlanBytes / 4};
  Workspace workspace_;
  std::unique_ptr<Discovery> discovery_;
};

}  // namespace weft::internal
