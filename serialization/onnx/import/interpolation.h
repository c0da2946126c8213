// The weight that interpolation gives a cell, by its distance from the point that is sampled.
#pragma once

#include "weft/ops/math.h"

namespace weft::internal {

inline Value linear_weight(Value distance) { return relu(1 - abs(distance)); }

/// Keys's cubic convolution, whose slope at a distance of 1 is `a`.
inline Value cubic_weight(Value distance, double a) {
  const Value x = abs(distance);
  return where(x <= 1, (x * (a + 2) - (a + 3)) * x * x + 1,
               where(x < 2, (((x - 5) * x + 8) * x - 4) * a, 0));
}

}  // namespace weft::internal
