#include "weft/core/text/unicode.h"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include <utf8proc.h>

namespace weft::internal {
namespace {

const utf8proc_uint8_t* utf8_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

int32_t fold_character(int32_t code, void* /*state*/) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  if (property.category == UTF8PROC_CATEGORY_ZS) return ' ';
  if (property.decomp_type == UTF8PROC_DECOMP_TYPE_WIDE ||
      property.decomp_type == UTF8PROC_DECOMP_TYPE_NARROW) {
    constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
    int32_t usual = 0;
    if (utf8proc_decompose_char(code, &usual, 1, kOptions, nullptr) == 1) code = usual;
  }
  return code == U'ς' ? U'σ' : utf8proc_tolower(code);
}

/// Unicode's form NFC of valid text, after `change` has been applied to each character.
std::string composed(std::string_view text, utf8proc_custom_func change = nullptr) {
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map_custom(utf8_bytes(text), std::ssize(text), &result, kOptions, change, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  if (length < 0) throw std::bad_alloc();
  return {result, result + length};
}

}  // namespace

Character first_character(std::string_view text) {
  int32_t code = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(utf8_bytes(text), std::ssize(text), &code);
  return bytes > 0 ? Character{code, static_cast<size_t>(bytes)} : Character{};
}

size_t ascii_prefix(std::string_view text) {
  size_t count = 0;
  for (uint64_t word = 0; count + sizeof word <= text.size(); count += sizeof word) {
    std::memcpy(&word, text.data() + count, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (count < text.size() && static_cast<uint8_t>(text[count]) < 0x80) ++count;
  return count;
}

size_t utf8_prefix(std::string_view text) {
  size_t count = 0;
  while ((count += ascii_prefix(text.substr(count))) < text.size()) {
    const Character next = first_character(text.substr(count));
    if (!next.is_valid()) break;
    count += next.bytes;
  }
  return count;
}

std::string folded(std::string_view text) {
  if (utf8_prefix(text) != text.size()) return std::string(text);
  // It is composed first, since a capital with an accent may have a small letter of its own.
  const std::string letters = ascii_prefix(text) == text.size()
                                  ? std::string(text)
                                  : composed(composed(text), fold_character);
  std::string result;
  for (const char letter : letters) {
    if (std::string_view(" \t\r\n").find(letter) == std::string_view::npos) {
      result += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    } else if (!result.empty() && result.back() != ' ') {
      result += ' ';
    }
  }
  if (result.ends_with(' ')) result.pop_back();
  return result;
}

}  // namespace weft::internal
