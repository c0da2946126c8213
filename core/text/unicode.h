// What the readers need to know of UTF-8. Nothing here depends on the process's locale.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weft::internal {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
inline constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

/// The length of the longest beginning that is ASCII, or valid UTF-8.
size_t ascii_prefix(std::string_view text);
size_t utf8_prefix(std::string_view text);

/// In lower case and half width, with one plain space for each inner run of spaces and none at the
/// ends. Common Latin and Cyrillic letters are joined with their accents, which macOS stores apart
/// in file names.
std::string folded(std::string_view text);

/// In double quotes, cut if it is long, and with control characters replaced, for a message.
std::string excerpt(std::string_view text);

}  // namespace weft::internal
