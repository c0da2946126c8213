// The bytes that each kind of file starts with.
#pragma once

#include <string_view>

#include "weft/serialization/io/file_kind.h"

namespace weft::internal {

/// Field 1 of a protobuf message, holding "weft".
inline constexpr std::string_view kWeftMagic = "\x0a\x04weft";
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The bytes that `kind_of` looks at.
inline constexpr size_t kSignatureBytes = 32;

/// The kind of a file that starts with these bytes.
FileKind kind_of(std::string_view start);

}  // namespace weft::internal
