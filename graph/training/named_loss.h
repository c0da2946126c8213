// Losses by name, as a training task takes them and as a graph notes them for its outputs.
#pragma once

#include <string>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/loss.h"

namespace weft::internal {

/// The loss of that name for an output. If the output ends in a Rescale, errors are measured in the
/// units from before it. Throws Unsupported for an unknown name.
Loss named_loss(const ComputationGraph& graph, const std::string& output, const std::string& name);

/// The loss that the graph notes for an output, which also takes class numbers for one-hot rows.
/// Empty if it notes none.
Loss noted_loss(const ComputationGraph& graph, const std::string& output);

/// `loss`, given the output and its labels in weft's usual layout whatever the graph notes.
Loss in_usual_layout(const ComputationGraph& graph, const std::string& output, const Loss& loss);

}  // namespace weft::internal
