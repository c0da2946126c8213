// Bytes that are written as text.
#pragma once

#include <string>
#include <string_view>

namespace weft::internal {

/// Throws FormatError for a letter that base64 lacks.
std::string from_base64(std::string_view text);

}  // namespace weft::internal
