// Metadata as pairs of texts, which is how an ONNX file holds it.
//
// Free properties keep their keys. The rest is JSON under "weft.class_names", "weft.image" and
// "weft.table", with the names of the structs' fields. docs/file-format.md shows it.
#pragma once

#include <map>
#include <string>

#include "weft/graph/metadata.h"

namespace weft::internal {

/// Throws Unsupported, naming the place, for text that is not UTF-8, a number that is not finite,
/// or a free property under one of the three keys.
std::map<std::string, std::string> to_properties(const Metadata& metadata);

/// Throws FormatError if one of the three is malformed. All other keys become free properties.
Metadata from_properties(const std::map<std::string, std::string>& properties);

}  // namespace weft::internal
