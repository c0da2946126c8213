#include "weft/core/text/escaping.h"

#include <algorithm>

#include <utf8proc.h>

#include "weft/core/text/unicode.h"

namespace weft::text {
namespace {

using internal::Character;
using internal::first_character;

/// Whether a terminal would act on it, or could not show it.
bool needs_escape(const Character& character) {
  if (!character.is_valid()) return true;
  const utf8proc_property_t& property = *utf8proc_get_property(character.code);
  switch (property.bidi_class) {  // These reorder the rest of the line.
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
      return true;
    default:
      return property.category == UTF8PROC_CATEGORY_CC ||
             property.category == UTF8PROC_CATEGORY_ZL || property.category == UTF8PROC_CATEGORY_ZP;
  }
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

std::string escape(std::string_view text, bool keeps_line_breaks) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (is_plain_ascii(text)) return std::string(text);
  std::string shown;
  while (!text.empty()) {
    const Character next = first_character(text);
    const std::string_view bytes = text.substr(0, next.bytes);
    if (!needs_escape(next) || (keeps_line_breaks && next.code == '\n')) {
      shown += bytes;
    } else {
      for (const unsigned char byte : bytes)
        shown += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    }
    text.remove_prefix(next.bytes);
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) { return escape(text, false); }

std::string printable_lines(std::string_view text) { return escape(text, true); }

size_t printed_width(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  size_t columns = 0;
  while (!text.empty()) {
    const Character next = first_character(text);
    // The vowels and last consonants of a decomposed Korean syllable are drawn inside its first.
    const int part = next.is_valid() ? utf8proc_get_property(next.code)->boundclass : 0;
    if (needs_escape(next)) {
      columns += 4 * next.bytes;
    } else if (part != UTF8PROC_BOUNDCLASS_V && part != UTF8PROC_BOUNDCLASS_T) {
      columns += utf8proc_charwidth(next.code);
    }
    text.remove_prefix(next.bytes);
  }
  return columns;
}

std::string shortened(std::string_view text) {
  constexpr int kLongest = 40;
  size_t end = 0;
  for (int count = 0; count < kLongest && end < text.size(); ++count) {
    end += first_character(text.substr(end)).bytes;
  }
  return printable(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

std::string excerpt(std::string_view text) { return '"' + shortened(text) + '"'; }

}  // namespace weft::text
