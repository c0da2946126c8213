// Results against a reference, for `weft run --expect`.
#pragma once

#include <optional>

#include "weft/core/named_tensors.h"

namespace weft::cli {

/// An element may be off by absolute + relative * |expected|. If neither is set, it may be off by
/// 1e-4 of the largest expected magnitude, or 2e-3 for 16-bit floats. Integers must be equal.
struct Tolerance {
  std::optional<double> absolute;
  std::optional<double> relative;
};

/// Prints the worst element of each expected array, and returns the number of arrays that differ.
int64_t compare(const NamedTensors& outputs, const NamedTensors& expected,
                const Tolerance& tolerance);

}  // namespace weft::cli
