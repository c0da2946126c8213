// What the program does under mpirun or srun.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/serialization/data/examples.h"

namespace weft::cli {

/// Runs `command` on all ranks if it `trains`, else on rank 0 alone. The other ranks stay silent,
/// even if it throws, unless rank 0 is too busy to hear of their error.
void run_on_ranks(bool trains, const std::function<void()>& command);

// These throw InvalidArgument unless all ranks have the same. A Trainer compares the rest.

/// A Trainer would take rank 0's weights, but here others mean that a copy of the file is stale.
void require_same_model(const ComputationGraph& graph);
void require_same_method(const std::vector<std::string>& losses, const Augmentation& augmentation);

/// Such as "4, each with 8 threads and up to 16 examples of a batch".
std::string describe_ranks(int64_t batch_size);

}  // namespace weft::cli
