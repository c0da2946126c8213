// The ports by which one rank's plans exchange values with the other ranks.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/graph_data.h"
#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

// Setting inputs: the share's position in the batch (i64), and its part of the batch's rows and of
// the terms of a loss (f32).
inline const std::string kFirstRowSetting = "first row";
inline const std::string kRowShareSetting = "row share";
inline std::string term_share_setting(size_t loss) { return "term share " + std::to_string(loss); }

// The parts that are summed over the ranks: Gradient outputs of a Share, and Gradient inputs of the
// update. A weight's part is a parameter's gradient, or the change of a state.
inline const std::string kLossPart = "loss";
inline std::string count_part(size_t loss) { return "count/" + std::to_string(loss); }
inline std::string weight_part(const std::string& weight, size_t loss = 0) {
  return "weight/" + std::to_string(loss) + '/' + weight;
}

/// All that a graph may have, in the order in which a backward pass is likely to complete them.
std::vector<NamedType> summed_parts(const GraphData& graph, size_t losses);

/// Has each random op skip the numbers of the rows before this share, so that the ranks together
/// draw what one process would. All sizes must be numbers.
Function draw_for_share(Function function, int64_t rows);

/// Adds a part for each State output: its change, weighted by the share's rows.
void output_state_changes(FunctionBuilder& builder);

}  // namespace weft::internal
