// A sample of some data, and the Rescale that suits it.
#pragma once

#include "weft/graph/training/data.h"
#include "weft/graph/vertices/rescale.h"

namespace weft::tasks {

/// What gives standardised numbers the mean and the deviation of the labels of that name, or with
/// `part` of the input: per column for rows of numbers, else of all. By default it takes the first.
/// It reads a sample.
internal::Rescale fit_rescale(const DataSource& data, NamedTensors Batch::* part = &Batch::labels,
                              const std::string& name = {});

/// Up to `most` examples, spread evenly over the data.
Batch read_sample(const DataSource& data, int64_t most);

}  // namespace weft::tasks
