// What training chooses for texts and for LoRA.
#pragma once

#include <string>

#include "weft/graph/training/data.h"
#include "weft/tools/tasks/adaptation.h"
#include "weft/tools/tasks/training.h"

namespace weft::tasks {

/// How many examples of a language model go into a batch: about a thousand tokens, since the scores
/// of each take up to a megabyte.
int64_t language_batch_size(const DataSource& data);

/// Stores the columns. A model that classifies no texts yet is cut at its pooled states, and
/// `options` then asks for a new head on those.
ComputationGraph adapted_to_text(ComputationGraph model, const Examples& examples,
                                 AdaptationOptions& options);

/// With adapters on the products that `options` names, or else on all but the last layer.
ComputationGraph with_adapters(const Adapted& model, const TrainingOptions& options);

}  // namespace weft::tasks
