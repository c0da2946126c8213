// Made-up inputs and labels, for timing a model without its data.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/tools/tasks/inspection.h"

namespace weft::tasks {

/// A shape for every input. An open size is taken from a given shape if it can be. Otherwise it is
/// `batch` on the first axis, 224 for a picture's sides and 128 for a sequence.
Shapes complete_shapes(const ComputationGraph& graph, const Shapes& given, int64_t batch,
                       int64_t steps = 128);

/// One tensor per input: floats in 0..1, and integers that suit token numbers and masks.
NamedTensors random_inputs(const ComputationGraph& graph, const Shapes& shapes);

/// Class numbers for the graph's first output on these inputs.
Tensor random_labels(const ComputationGraph& graph, const NamedTensors& inputs);

}  // namespace weft::tasks
