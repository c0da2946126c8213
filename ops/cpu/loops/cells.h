// Vector loops over the cells of channels-last images, which may lie within wider ones.
#pragma once

#include <cstdint>

namespace weft::internal {

struct CellRun {
  const float* data = nullptr;
  /// The floats from one cell to the next.
  int64_t pitch = 0;
  int64_t count = 0;
  int64_t channels = 0;
};

/// Writes relu(x * scale + shift) as [count, channels]. Both vectors have a number per channel.
void rectify_cells(const CellRun& x, const float* scale, const float* shift, float* y);

/// One term of a weighted sum of cells.
struct BlendTap {
  /// In floats.
  int64_t offset = 0;
  float weight = 0;
};

/// Writes `count` cells. Each is the sum of `x` moved by the offset of each of its `num_taps` taps,
/// times their weights. All cells have the same taps if `x.pitch` moves them on, and else the next.
void blend_cells(const CellRun& x, const BlendTap* taps, int64_t num_taps, float* y,
                 int64_t y_pitch);

}  // namespace weft::internal
