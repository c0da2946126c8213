// Predictions by a model that is compiled already.
#pragma once

#include "weft/tools/tasks/batching.h"
#include "weft/tools/tasks/prediction.h"

namespace weft::tasks {

/// `write_predictions`, where `call` runs `model`.
Predictions write_json_lines(const ComputationGraph& model, const std::filesystem::path& input,
                             std::ostream& out, const PredictionOptions& options, RunBatch call);

}  // namespace weft::tasks
