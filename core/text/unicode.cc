#include "weft/core/text/unicode.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#include <utf8proc.h>

#include "weft/core/error.h"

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

/// A normal form of valid text, after `change` has been applied to each character.
std::string mapped(std::string_view text, NormalForm form, utf8proc_custom_func change = nullptr) {
  using enum NormalForm;
  const auto options = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | (form == C || form == KC ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
      (form == KC || form == KD ? UTF8PROC_COMPAT : 0));
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map_custom(utf8_bytes(text), std::ssize(text), &result, options, change, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  if (length < 0) throw std::bad_alloc();
  return {result, result + length};
}

/// The length of the longest start of `bytes` that more bytes could make a character of, or 1.
size_t broken_length(std::string_view bytes) {
  for (size_t count = std::min<size_t>(bytes.size(), 3); count > 1; --count) {
    if (first_character(std::string(bytes.substr(0, count)) + "\x80\x80").is_valid()) return count;
  }
  return 1;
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

void append_character(std::string& text, int32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  utf8proc_uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(code, bytes));
}

std::string repaired(std::string_view bytes) {
  std::string text;
  for (;;) {
    const size_t valid = utf8_prefix(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += kReplacement;
    bytes.remove_prefix(valid + broken_length(bytes.substr(valid)));
  }
}

void require_utf8(std::string_view text) {
  if (const size_t valid = utf8_prefix(text); valid < text.size())
    throw InvalidArgument("the text is not UTF-8 at byte ", valid);
}

Character last_character(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
  return first_character(text.substr(start));
}

size_t first_grapheme(std::string_view text) {
  Character last = first_character(text);
  size_t count = last.bytes;
  for (int32_t state = 0; count < text.size(); count += last.bytes) {
    const int32_t before = std::exchange(last, first_character(text.substr(count))).code;
    if (utf8proc_grapheme_break_stateful(before, last.code, &state)) break;
  }
  return count;
}

std::string_view category_of(int32_t code) { return {utf8proc_category_string(code), 2}; }

bool is_white_space(int32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  return code == 0x85 || category_of(code)[0] == 'Z';
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_white_space(first_character(text).code))
    text.remove_prefix(first_character(text).bytes);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_white_space(last_character(text).code))
    text.remove_suffix(last_character(text).bytes);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  lower.reserve(text.size());
  for_each_character(text, [&](int32_t code, std::string_view) {
    if (code < 0x80)
      return lower.push_back(
          static_cast<char>(code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code));
    append_character(lower, utf8proc_tolower(code));
    if (code == U'İ') append_character(lower, 0x307);  // It keeps its dot.
  });
  return lower;
}

std::string upper_case(std::string_view text) {
  std::string upper;
  for_each_character(text, [&](int32_t code, std::string_view) {
    code == U'ß' ? void(upper += "SS") : append_character(upper, utf8proc_toupper(code));
  });
  return upper;
}

std::string normalized(std::string_view text, NormalForm form) {
  if (ascii_prefix(text) == text.size()) return std::string(text);
  // utf8proc sorts the marks on a letter in quadratic time, so a run that no script has is cut.
  constexpr int kMostMarks = 256;
  std::string result;
  const char* start = text.data();
  int marks = 0;
  for_each_character(text, [&](int32_t code, std::string_view bytes) {
    marks =
        code >= 0x300 && (category_of(code)[0] == 'M' || category_of(code) == "Lm") ? marks + 1 : 0;
    if (marks < kMostMarks) return;
    result += mapped({std::exchange(start, bytes.begin()), bytes.begin()}, form);
    marks = 0;
  });
  return result + mapped({start, text.data() + text.size()}, form);
}

std::string folded(std::string_view text) {
  if (utf8_prefix(text) != text.size()) return std::string(text);
  // It is composed first, since a capital with an accent may have a small letter of its own.
  const std::string letters =
      ascii_prefix(text) == text.size()
          ? std::string(text)
          : mapped(normalized(text, NormalForm::C), NormalForm::C, fold_character);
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
