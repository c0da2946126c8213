// What weft needs to know of UTF-8. Nothing here depends on the process's locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::internal {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
inline constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
inline constexpr std::string_view kReplacement = "\xef\xbf\xbd";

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

void append_character(std::string& text, int32_t code);
/// With U+FFFD for each character that is broken or cut short.
std::string repaired(std::string_view bytes);
/// Throws InvalidArgument, naming the byte.
void require_utf8(std::string_view text);

// The rest take valid text.

/// Calls `visit(code, its bytes)` for each character.
template <typename Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const Character next =
        static_cast<uint8_t>(text[0]) < 0x80 ? Character{text[0], 1} : first_character(text);
    visit(next.code, text.substr(0, next.bytes));
    text.remove_prefix(next.bytes);
  }
}
/// `text` is not empty.
Character last_character(std::string_view text);
/// The bytes of what a reader takes for the first character, with its accents.
size_t first_grapheme(std::string_view text);

/// Unicode's two letters, such as "Lu" or "Mn".
std::string_view category_of(int32_t code);
bool is_white_space(int32_t code);
std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

/// Each character by itself, whatever its neighbours.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

enum class NormalForm : uint8_t { C, D, KC, KD };
std::string normalized(std::string_view text, NormalForm form);

/// The form in which names are compared: in lower case and in the usual width, with one plain space
/// for each inner run of spaces and none at the ends. Letters are joined with their accents, which
/// macOS stores apart in file names. Other likenesses, as of "10²" and "102", do not count.
std::string folded(std::string_view text);

}  // namespace weft::internal
