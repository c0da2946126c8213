// Tensors that an ONNX model keeps in other files.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "weft/serialization/onnx/import/source.h"

namespace weft::internal {

/// The folders of a model's file: the one that it was named in, and the one that it is a link into.
DataFolders folders_of(const std::filesystem::path& model);

/// `keys` holds "location", and may hold "offset" and "length". Throws FormatError if the location
/// leads out of the folders or the range does not fit, before it allocates anything.
Tensor read_external(const std::map<std::string, std::string>& keys, DType dtype,
                     const Shape& shape, const std::optional<DataFolders>& folders);

}  // namespace weft::internal
