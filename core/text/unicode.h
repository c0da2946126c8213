// What weft needs to know of UTF-8. Nothing here depends on the process's locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::internal {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
inline constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

struct Character {
  bool is_valid() const { return code >= 0; }

  /// Negative for a byte that is not UTF-8.
  int32_t code = -1;
  size_t bytes = 1;
};

/// `text` is not empty.
Character first_character(std::string_view text);

/// The length of the longest beginning that is ASCII, or valid UTF-8.
size_t ascii_prefix(std::string_view text);
size_t utf8_prefix(std::string_view text);

/// The form in which names are compared: in lower case and in the usual width, with one plain space
/// for each inner run of spaces and none at the ends. Letters are joined with their accents, which
/// macOS stores apart in file names. Other likenesses, as of "10²" and "102", do not count.
std::string folded(std::string_view text);

}  // namespace weft::internal
