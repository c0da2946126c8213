// JointSteps: the updates of several objectives on one batch, as one plan. What they compute alike
// is then computed once, as a GAN's generator is.
#pragma once

#include <span>

#include "weft/graph/training/stepper.h"

namespace weft::internal {

struct Turn {
  size_t goal = 0;
  Stepper* stepper = nullptr;
  StepData data;
  /// All the turns of one plan have the same random key.
  StepSettings settings;
};

class JointSteps {
 public:
  /// Whether its steps lose nothing in such a plan, which stores all their results only at its end.
  static bool suits(const Stepper& stepper);

  /// Does what an Update of each in order would, and gives their losses. If one of them would
  /// throw, it changes nothing and gives nothing.
  std::optional<std::vector<LossMean>> run(std::span<const Turn> turns);

 private:
  std::shared_ptr<const Plan> plan(std::span<const Turn> turns);

  PlanCache plans_{Stepper::kMostPlans, Stepper::kMostPlanBytes};
  Workspace workspace_;
};

}  // namespace weft::internal
