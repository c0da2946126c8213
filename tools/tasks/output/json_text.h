// JSON for those who write it piece by piece, and need not compile the library's header.
#pragma once

#include <string>
#include <string_view>

namespace weft::tasks {

/// `text` in quotes, in ASCII only. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace weft::tasks
