// The part of a training step that follows the gradients: accumulation, penalties, clipping, the
// updaters.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/graph/graph_data.h"
#include "weft/graph/training/tables.h"
#include "weft/graph/training/training_options.h"
#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

/// The names of the Setting inputs, both f64 scalars: the schedule's factor, and the number of the
/// update, from 1.
inline const std::string kRateSetting = "rate";
inline const std::string kStepSetting = "step";

struct TrainedParameter {
  Value share(size_t loss) const { return shares.empty() ? gradient : shares[loss]; }

  std::string name;
  Value weight;
  Value gradient;
  /// The share of each loss in it, if they are accumulated apart.
  Values shares;
  bool is_table = false;
  /// If set, `gradient` holds only these rows.
  std::optional<TableRows> rows;
};

/// How many gradients a parameter has. Several losses have a mean each, so to match one large batch
/// they are accumulated apart.
inline size_t separate_losses(const TrainerOptions& options) {
  return options.accumulate > 1 ? options.losses.size() : 1;
}
/// Whether that state is the sum for a loss other than the first.
bool is_further_accumulator(std::string_view name);

// `counts` holds the number of terms in the mean behind each of the parameters' `shares`, or else
// behind their gradients.

/// Adds the gradients to those accumulated so far.
void append_accumulation(const std::vector<TrainedParameter>& parameters, const Values& counts);
/// The function that gives each parameter its next value, from its gradient and any accumulated
/// ones. It serves all steps that have these parameters and as many rows of each table.
Function outline_update(std::vector<TrainedParameter> parameters, size_t losses,
                        const TrainerOptions& options);
/// Appends such a function to the one that the gradients belong to.
void splice_update(const Function& update, const std::vector<TrainedParameter>& parameters,
                   const Values& counts);

/// The state that holds the average of a parameter.
inline std::string average_state(const std::string& parameter) { return parameter + "/average"; }

struct UpdateStart {
  /// Everything that the update keeps between steps.
  std::map<std::string, Tensor> states;
  /// The tables whose update needs only the rows that a batch has looked up.
  std::set<std::string> sparse_tables;
};

/// Making it checks the settings.
UpdateStart start_update(const GraphData& graph, const TrainerOptions& options,
                         const std::set<std::string>& tables);

}  // namespace weft::internal
