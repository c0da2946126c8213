// Rescale: keeps a network's own numbers near 1, whatever the units of its inputs and targets.
#pragma once

#include <string_view>
#include <vector>

#include "weft/graph/training/data.h"
#include "weft/graph/vertex.h"

namespace weft::cli {

/// x * factors + offsets, with one of each or one per position of the last axis. As part of the
/// graph it also reaches those who run an exported model elsewhere.
struct Rescale {
  static constexpr std::string_view kType = "weft.Rescale";
  std::vector<double> factors;
  std::vector<double> offsets;

  void fields(auto& visit) {
    visit("factors", factors);
    visit("offsets", offsets);
  }
  Value build(VertexContext&, Value x) const { return apply(x); }

  Value apply(Value x) const;
  Rescale inverse() const;
};

/// What gives standardised numbers the mean and the deviation of the first labels, or with `part`
/// of the first input: per column for rows of numbers, else of all. It reads a sample.
Rescale fit_rescale(const DataSource& data, NamedTensors Batch::* part = &Batch::labels);

/// Up to `most` examples, spread evenly over the data.
Batch read_sample(const DataSource& data, int64_t most);

}  // namespace weft::cli
