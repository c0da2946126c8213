// What each output of a model predicts.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

/// The first output's class names and target, and then the further targets. A model without a table
/// has one, whose name is empty.
std::vector<TableTarget> targets_of(const ComputationGraph& graph);
/// One that says nothing, if the output has none.
TableTarget target_of(const ComputationGraph& graph, const std::string& output);

/// Makes it the first output's.
void set_first_target(Metadata& metadata, const TableTarget& target);

/// As f64. If the target is not scaled, this is `values` itself.
Tensor in_units_of(const TableTarget& target, const Tensor& values);

}  // namespace weft::internal
