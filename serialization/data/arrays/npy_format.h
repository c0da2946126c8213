// The bytes of one .npy array, whether in a file or in an archive.
#pragma once

#include <string>

#include "weft/core/tensor.h"
#include "weft/serialization/data/arrays/array_stream.h"

namespace weft::internal {

/// Reads the header, and leaves the elements to be read.
ArrayStream open_npy(std::unique_ptr<Input> input, std::string place);

/// All that comes before the tensor's row-major elements.
std::string npy_header(const Tensor& tensor);

}  // namespace weft::internal
