// Resampling of pictures.
#pragma once

#include <cstdint>

#include "weft/core/tensor.h"
#include "weft/graph/metadata.h"

namespace weft::internal {

/// One axis of a resized picture, and the part of it that is wanted.
struct Window {
  int64_t resized = 0;
  /// The part may reach past either end. It is black there.
  int64_t first = 0;
  int64_t count = 0;
};

/// Contiguous u8 or f32 [channels, h, w] -> [channels, rows.count, columns.count]. Each channel has
/// the pixels that Pillow's `resize` and then `crop` give, but only the window's are computed.
Tensor resize(const Tensor& image, const Window& rows, const Window& columns,
              ImagePreprocessing::Filter filter);

}  // namespace weft::internal
