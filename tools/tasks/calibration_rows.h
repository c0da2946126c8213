// A few rows of users' data, spread over all of it, in batches that a model takes.
#pragma once

#include <filesystem>
#include <vector>

#include "weft/graph/training/data.h"
#include "weft/serialization/data/input_reader.h"

namespace weft::tasks {

/// Up to 512 rows and about 128 MiB, one in each element. Arrays that share no first axis are one.
/// Throws InvalidArgument if there is none.
std::vector<NamedTensors> sample_rows(const ComputationGraph& graph,
                                      const std::filesystem::path& data, InputOptions options);
/// The same for half as many.
std::vector<NamedTensors> sample_rows(const DataSource& data);

/// Joins neighbours of one shape into small batches, or into those of the size that the graph
/// fixes.
std::vector<NamedTensors> in_batches(const ComputationGraph& graph,
                                     const std::vector<NamedTensors>& rows);

}  // namespace weft::tasks
