// IDX, the format of MNIST and its relatives.
#pragma once

#include <filesystem>

#include "weft/core/tensor.h"

namespace weft {

/// Reads the file, gzipped or not, with its own element type and shape: MNIST's pictures are
/// u8[60000,28,28] and its labels u8[60000]. Throws IoError or FormatError.
Tensor load_idx(const std::filesystem::path& path);

}  // namespace weft
