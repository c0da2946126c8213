// Runs texts of about one length together, so that little time goes into padding.
#pragma once

#include <functional>
#include <span>

#include "weft/core/named_tensors.h"

namespace weft::tasks {

/// Takes the rows of a batch and the length of its longest, and gives outputs with a row for each.
using RunRows = std::function<NamedTensors(std::span<const int64_t> rows, int64_t length)>;

/// The outputs for all rows, in their order. There is at least one. A batch has at most
/// `most_rows`, if that is positive.
NamedTensors run_by_length(std::span<const int64_t> lengths, int64_t most_rows, const RunRows& run);

/// Those rows of tensors [rows, time], cut to that length.
NamedTensors cut_to_length(const NamedTensors& inputs, std::span<const int64_t> rows,
                           int64_t length);

}  // namespace weft::tasks
