// The trial that a graph with a lifted batch size must pass.
#pragma once

#include "weft/graph/computation_graph.h"

namespace weft::internal {

/// Runs `batched` on a few random rows. Throws InvalidArgument, naming the output, unless it gives
/// what `single` gives for each row alone.
void require_same_rows(const ComputationGraph& single, const ComputationGraph& batched);

}  // namespace weft::internal
