// PNG through libpng. Pixels are interleaved: u8 [height, width, samples].
#pragma once

#include <string>

#include "weft/core/tensor.h"
#include "weft/serialization/data/pictures/exif.h"
#include "weft/serialization/io/input.h"

namespace weft::internal {

StoredPicture decode_png(Input& input);

/// The bytes of a file. `pixels` is contiguous, with samples as `decode_png` gives them.
std::string encode_png(const Tensor& pixels);

}  // namespace weft::internal
