// Resampling of pictures.
#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

namespace weft::internal {

/// Contiguous u8 [channels, h, w] -> f32 [channels, height, width]. The triangle filter widens with
/// the reduction, so every pixel counts, as under PyTorch's `antialias=True`.
Tensor resize_bilinear(const Tensor& image, int64_t height, int64_t width);

}  // namespace weft::internal
