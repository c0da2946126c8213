// How a model that is to be trained reads a table.
#pragma once

#include "weft/tools/tasks/training.h"

namespace weft::tasks {

/// Stores further markers of missing cells. Throws UsageError for any other option that contradicts
/// the stored columns or target, since the weights depend on those.
ComputationGraph reconciled(ComputationGraph model, const TrainingOptions& options);

/// A network from `make_network` with its scales fitted on these examples alone.
ComputationGraph with_scales_of(const ComputationGraph& network, const Examples& examples,
                                const Examples& all);

/// Has the model predict each target in the column's own units.
void forget_target_scales(Metadata& metadata);

/// The table's columns and targets for a model that stores none, wired to its inputs and outputs.
TablePreprocessing fit_table(const ComputationGraph& graph, const Examples& examples,
                             ColumnOptions options);

/// Throws UsageError if a column that is to be ignored is not there.
void require_named_columns(const Examples& examples, const ColumnOptions& options);

}  // namespace weft::tasks
