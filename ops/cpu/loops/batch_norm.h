// Vector loops over the rows of a channels-last batch. Each per-channel array has `channels`
// floats.
#pragma once

#include <cstdint>
#include <limits>

namespace weft::internal {

/// Per channel.
struct ChannelAffine {
  const float* scale = nullptr;
  const float* shift = nullptr;
  /// Null for one.
  const float* other_scale = nullptr;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

struct ChannelRows {
  int64_t rows = 0;
  int64_t channels = 0;
  const float* x = nullptr;
  /// Per channel, what is subtracted from `x`.
  const float* centre = nullptr;
  /// A second matrix, or null.
  const float* other = nullptr;
  /// If given, `other` counts as 0 wherever this function of x - centre lies on or past its bounds.
  const ChannelAffine* gate = nullptr;
};

/// Per channel, the sum of w and the sum of w * (x - centre), where w is `other` if there is one,
/// else x - centre.
void sum_channels(const ChannelRows& rows, float* sums, float* product_sums);

/// (x - centre) * scale + shift + other * other_scale, clamped to low..high. The result may be
/// written over either matrix.
void transform_channels(const ChannelRows& rows, const ChannelAffine& affine, float* result);

}  // namespace weft::internal
