// Made-up inputs and labels, for timing a model without its data.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::cli {

using Shapes = std::map<std::string, Shape>;

/// Reads texts such as "image=1,3,224,224". Throws UsageError.
Shapes parse_shapes(const std::vector<std::string>& texts);

/// One tensor per input: floats in 0..1, zeros for integers, true for booleans. An input without a
/// given shape takes its named sizes from those with one, and else `batch` for an open first axis.
NamedTensors random_inputs(const ComputationGraph& graph, const Shapes& given, int64_t batch);

/// Class numbers for the graph's first output on these inputs.
Tensor random_labels(const ComputationGraph& graph, const NamedTensors& inputs);

}  // namespace weft::cli
