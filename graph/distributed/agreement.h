// Makes sure that all ranks train one model on one set of data. These are for the body of
// `Ranks::together`, do nothing on a single rank, and throw InvalidArgument, naming a difference.
#pragma once

#include "weft/graph/training/trainer_core.h"

namespace weft::internal {

/// If any rank's trainer is new or restored, compares the graphs, the options and the progress.
/// Then, or if any rank's weights have been set, gives all ranks the tensors of rank 0.
void align_trainers(TrainerCore& core);

/// Compares the options and the data: all of it if it is in memory, else a sample.
void require_same_fit(const DataSource& data, const FitOptions& options);
void require_same_data(std::string_view subject, const DataSource& data, int64_t batch_size);

/// Compares the types, the labels and the first row.
void require_same_batch(const Batch& batch);

/// Throws Unsupported if this process is one of several ranks, but has not joined them.
void require_joined();

}  // namespace weft::internal
