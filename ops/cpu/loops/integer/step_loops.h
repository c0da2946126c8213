// Vector loops between floats and the bytes that stand for them.
#pragma once

#include <array>
#include <cstdint>

#include "weft/ops/cpu/loops/windows.h"
#include "weft/ops/ir/steps.h"

namespace weft::internal {

/// Halves round to even. NaN gives the lowest step.
void to_steps(const float* x, int64_t count, const Steps& steps, uint8_t* result);
void from_steps(const uint8_t* x, int64_t count, const Steps& steps, float* result);
/// `steps` are those of the two terms and of their sum.
void add_steps(const uint8_t* left, const uint8_t* right, int64_t count,
               const std::array<Steps, 3>& steps, uint8_t* result);

struct Bounds {
  float low = 0;
  float high = 0;
};
/// They include 0. Both are NaN unless all elements are finite.
Bounds find_bounds(const float* x, int64_t count);

/// Rounds each of `blocks` runs of `size` floats to signed bytes within 127, and gives the run's
/// scale and the sum of its bytes. `size` is a multiple of 16.
void round_blocks(const float* x, int64_t blocks, int64_t size, int8_t* result, float* scales,
                  float* sums);

/// Raises each cell of a line to the largest in its window along the line `x`. Bytes are compared
/// once they are xored with `flip`.
void keep_largest(const uint8_t* x, const WindowShape::Axis& axis, int64_t channels, uint8_t flip,
                  uint8_t* largest);

}  // namespace weft::internal
