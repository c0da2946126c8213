// The one thing that weft reads of a picture's EXIF data.
#pragma once

#include <string_view>

#include "weft/core/tensor.h"

namespace weft::internal {

/// A picture as its file holds it.
struct StoredPicture {
  /// u8 [height, width, samples]: grey, grey and alpha, RGB, or RGB and alpha.
  Tensor pixels;
  /// EXIF's code, 1 to 8, for the turn or reflection that puts it upright.
  int orientation = 1;
};

/// `tiff` starts with "II" or "MM". Gives 1 if it is damaged or silent, as viewers do.
int exif_orientation(std::string_view tiff);

}  // namespace weft::internal
