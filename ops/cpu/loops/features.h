// Vector loops over the features of one step of a sequence.
#pragma once

#include <cstdint>

namespace weft::internal {

// A result may be written over any input of its size.

/// y = x / sqrt(mean(x^2) + epsilon) * scale.
void rms_normalize(const float* x, const float* scale, int64_t count, float epsilon, float* y);
/// The gradient of x, from that of y.
void rms_normalize_backward(const float* x, const float* scale, const float* of_y, int64_t count,
                            float epsilon, float* of_x);

/// Turns the pairs (i, i + half) of each of `heads` runs of 2 * half features. `turns` holds their
/// cosines and then their sines, and the latter are multiplied by `sign`.
void rotate_pairs(const float* x, const float* turns, int64_t heads, int64_t half, float sign,
                  float* y);

}  // namespace weft::internal
