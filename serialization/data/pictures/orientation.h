// The one thing that weft reads of a picture's EXIF and XMP data.
#pragma once

#include <string_view>

namespace weft::internal {

/// EXIF's code, or else XMP's. Either may be empty. Gives 1 if both are damaged or silent, as
/// viewers do.
int find_orientation(std::string_view exif, std::string_view xmp);

}  // namespace weft::internal
