// Vector loops over the windows of channels-last images.
#pragma once

#include <cstdint>

#include "weft/ops/internal/loops/finish.h"

namespace weft::internal {

struct WindowShape {
  /// The floats that `gather_windows` may write past its end: the widest vector.
  static constexpr int64_t kSlack = 16;

  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
  };

  int64_t window_floats() const { return down.kernel * across.kernel * channels; }

  int64_t channels = 0;
  Axis down;
  Axis across;
};

/// Copies `count` windows, each as [down, across, channels] with zeros for padding. They are
/// numbered through the whole batch.
void gather_windows(const WindowShape& shape, const float* x, int64_t first, int64_t count,
                    float* windows);

struct DepthwiseOperands {
  const float* x = nullptr;
  /// [down, across, channels]
  const float* weight = nullptr;
  float* y = nullptr;
  Finish finish;
};

/// Computes the lines begin..end-1 of the result, counted through the whole batch.
void convolve_depthwise(const WindowShape& shape, const DepthwiseOperands& operands, int64_t begin,
                        int64_t end);

}  // namespace weft::internal
