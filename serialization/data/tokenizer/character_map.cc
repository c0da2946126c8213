// The table is the size of a trie in four bytes, that trie as a double array, and the replacements,
// each ended by a zero byte.
#include <cstring>
#include <optional>

#include "weft/core/text/base64.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tokenizer/parts.h"

namespace weft::internal {
namespace {

class CharacterMap {
 public:
  explicit CharacterMap(std::string_view bytes) {
    uint32_t size = 0;
    if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    if (size < sizeof size || size % sizeof size != 0 || size > bytes.size() - sizeof size)
      refuse();
    units_.resize(size / sizeof size);
    std::memcpy(units_.data(), bytes.data() + sizeof size, size);
    replacements_ = bytes.substr(sizeof size + size);
    if (utf8_prefix(replacements_) != replacements_.size()) refuse();
  }

  std::string operator()(std::string_view text) const {
    std::string result;
    while (!text.empty()) {
      const bool is_plain = text[0] != '\r' && ascii_prefix(text.substr(0, 2)) == 2;
      const std::string_view grapheme = text.substr(0, is_plain ? 1 : first_grapheme(text));
      text.remove_prefix(grapheme.size());
      // This is how `tokenizers` does it, though the rest of a short grapheme may be lost.
      if (const auto whole = grapheme.size() < 6 ? find(grapheme) : std::nullopt) {
        result += *whole;
      } else {
        for_each_character(grapheme, [&](int32_t, std::string_view bytes) {
          result += is_plain ? bytes : find(bytes).value_or(bytes);
        });
      }
      require_modest_growth(result.size());
    }
    return result;
  }

 private:
  [[noreturn]] static void refuse() { throw FormatError("'precompiled_charsmap' is damaged"); }
  static uint32_t offset_in(uint32_t unit) { return unit >> 10 << ((unit & 0x200) >> 6); }
  uint32_t unit_at(uint32_t position) const {
    return position < units_.size() ? units_[position] : 0;
  }

  /// What replaces the shortest key that `text` starts with.
  std::optional<std::string_view> find(std::string_view text) const {
    uint32_t position = offset_in(units_[0]);
    for (const uint8_t byte : text) {
      const uint32_t unit = unit_at(position ^= byte);
      if (byte == 0 || (unit & 0x800000FF) != byte) break;
      position ^= offset_in(unit);
      if ((unit & 0x100) == 0) continue;
      const uint32_t start = unit_at(position) & 0x7FFFFFFF;
      if (start >= replacements_.size() || (replacements_[start] & 0xC0) == 0x80) refuse();
      return replacements_.c_str() + start;
    }
    return std::nullopt;
  }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Normalizer make_character_map(std::string_view base64) {
  if (base64.empty()) return [](std::string_view text) { return std::string(text); };
  return CharacterMap(text::from_base64(base64));
}

}  // namespace weft::internal
