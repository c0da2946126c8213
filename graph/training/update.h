// The part of a training step that follows the gradients: accumulation, penalties, clipping, the
// updaters.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph/graph_data.h"
#include "weft/graph/training/training_options.h"
#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

/// The names of the Setting inputs, both f64 scalars: the schedule's factor, and the number of the
/// update, from 1.
inline const std::string kRateSetting = "rate";
inline const std::string kStepSetting = "step";

struct TrainedParameter {
  std::string name;
  Value weight;
  Value gradient;
};

/// The first value of each State that the update has declared.
using InitialStates = std::map<std::string, double>;

/// Adds the gradients, which are means over `count` terms, to those accumulated so far.
void append_accumulation(const std::vector<TrainedParameter>& parameters, Value count);

/// Gives each parameter its next value, from its gradient and any accumulated ones.
InitialStates append_update(std::vector<TrainedParameter> parameters, Value count,
                            const TrainerOptions& options);

/// Everything that the update keeps between steps, as it starts. Making it checks the settings.
std::map<std::string, Tensor> initial_update_state(const GraphData& graph,
                                                   const TrainerOptions& options);

}  // namespace weft::internal
