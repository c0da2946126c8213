// Replica: one rank's part in a training step that all ranks take together.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/distributed/buckets.h"

namespace weft::internal {

/// A step is three plans. The first counts the terms of each loss in this rank's share, so that the
/// second can weight the share's gradients by its part of all terms. Their sums over the ranks are
/// then the gradients of the whole batch, and every rank makes the same update with the third.
class Replica {
 public:
  Replica(Stepper& stepper, Ranks& ranks);

  /// As `Stepper::run` for an Update or an Accumulate, within `Ranks::together`. `data` is null if
  /// this rank has nothing to work on. The loss is that of the whole batch.
  StepResults run(StepKind kind, const StepData* data, const Share& share,
                  const StepSettings& settings);

 private:
  /// The inputs that give this share its weight.
  Stepper::Tensors weigh(const StepData* data, const Share& share, const StepSettings& settings);
  StepResults sum_gradients(const Plan& plan, const StepData& data, const StepSettings& settings,
                            const Stepper::Tensors& weights);
  /// The plan that applies the sums of the parts which any rank's `plan` gives.
  const Plan& update_plan(StepKind kind, const Plan& plan);

  Stepper& stepper_;
  Ranks& ranks_;
  std::vector<NamedType> parts_;
  Buckets buckets_;
  std::map<std::pair<StepKind, std::string>, Plan> update_plans_;
};

/// Those of all ranks together. One that has had no examples passes an empty one.
LossMean sum_over_ranks(Ranks& ranks, LossMean loss, size_t num_losses);

}  // namespace weft::internal
