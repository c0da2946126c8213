// The mark by which a network that has never been trained is known.
#pragma once

#include "weft/graph/computation_graph.h"

namespace weft::tasks {

/// The property that holds a checksum of the first weights. Any training makes it stale.
inline constexpr const char* kUntrainedKey = "weft.untrained";

ComputationGraph marked_untrained(ComputationGraph graph);
bool is_untrained(const ComputationGraph& graph);

}  // namespace weft::tasks
