// Finds the steps that suit activations, by running a graph on typical inputs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/graph/vertices/arithmetic.h"

namespace weft::internal {

/// For each of these f32 tensors, the rounding that leaves the least squared error. One that is not
/// always finite, or is always 0, gets none.
std::map<std::string, Rounding> calibrate(const ComputationGraph& graph,
                                          const std::vector<std::string>& tensors,
                                          const std::vector<NamedTensors>& batches);

}  // namespace weft::internal
