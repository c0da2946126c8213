// PNG through libpng. Pixels are interleaved: [height, width, samples].
#pragma once

#include <string>

#include "weft/core/tensor.h"
#include "weft/serialization/data/pictures/stored_picture.h"
#include "weft/serialization/io/input.h"

namespace weft::internal {

StoredPicture decode_png(Input& input);

/// The bytes of a file. `pixels` is contiguous u8, with samples as `decode_png` gives them.
std::string encode_png(const Tensor& pixels);

}  // namespace weft::internal
