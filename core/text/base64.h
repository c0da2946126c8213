// Bytes that are written as text.
#pragma once

#include <string>
#include <string_view>

namespace weft::text {

/// Throws FormatError for a letter that base64 lacks.
std::string from_base64(std::string_view text);
std::string to_base64(std::string_view bytes);

}  // namespace weft::text
