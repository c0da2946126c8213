// The convolution of each channel of channels-last images with a kernel of its own.
#pragma once

#include "weft/ops/cpu/loops/finish.h"
#include "weft/ops/cpu/loops/windows.h"

namespace weft::internal {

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
