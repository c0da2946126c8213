// The bytes of one .npy array, whether in a file or in an archive.
#pragma once

#include <string>

#include "weft/core/tensor.h"
#include "weft/serialization/internal/input.h"

namespace weft::internal {

/// Reads `input` to its end.
Tensor read_npy(Input& input);

/// All that comes before the tensor's row-major elements.
std::string npy_header(const Tensor& tensor);

}  // namespace weft::internal
