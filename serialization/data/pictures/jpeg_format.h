// JPEG through libjpeg.
#pragma once

#include "weft/serialization/data/pictures/exif.h"
#include "weft/serialization/io/input.h"

namespace weft::internal {

/// Gives grey or RGB. A file that is cut short, or whose damage libjpeg notices, is refused.
StoredPicture decode_jpeg(InputFile& file);

}  // namespace weft::internal
