// The inputs that a Runner supplies to a model which states its own step, as exported decoders do.
#pragma once

#include <vector>

#include "weft/graph/runtime/model.h"

namespace weft::internal {

/// The outputs whose names are an input's with "present" for "past" or "past_key_values".
std::vector<Feedback> usual_feedback(const ComputationGraph& graph);
/// Throws InvalidArgument for a name that the graph lacks, or for a pair that cannot fit.
void check_feedback(const ComputationGraph& graph, const std::vector<Feedback>& feedback);

/// What a state holds: the inputs that are fed back, and the mask of the tokens so far.
std::vector<NamedType> kept_inputs(const ComputationGraph& graph,
                                   const std::vector<Feedback>& feedback);

/// All inputs of a step. The mask, if there is one, is also put into `next`.
NamedTensors complete_inputs(const ComputationGraph& graph, const std::vector<Feedback>& feedback,
                             const NamedTensors& state, const NamedTensors& given,
                             NamedTensors& next);

}  // namespace weft::internal
