#include "weft/core/text/unicode.h"

#include <clocale>
#include <cstdint>
#include <cstring>
#include <cwctype>

namespace weft::internal {
namespace {

struct Character {
  char32_t code = 0;
  /// 0 if the bytes are not UTF-8.
  size_t bytes = 0;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t bytes = lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
  if (bytes == 0 || bytes > text.size()) return {};
  char32_t code = lead & (0x7f >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  if (code < kLeast[bytes] || code > 0x10ffff || is_surrogate) return {};
  return {code, bytes};
}

void append(std::string& text, char32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr char32_t kLead[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLead[more] | code >> 6 * more);
  for (int part = more - 1; part >= 0; --part) {
    text += static_cast<char>(0x80 | (code >> 6 * part & 0x3f));
  }
}

char32_t lower_case(char32_t code) {
  if (code >= U'！' && code <= U'～') code -= U'！' - '!';
  if (code < 0x80) return code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code;
  if (code == U'ς') return U'σ';
  static locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return unicode == nullptr ? code : towlower_l(code, unicode);
}

bool is_space(char32_t code) {
  return std::u32string_view(U" \t\r\n\u00a0\u2009\u202f\u3000").find(code) != std::string::npos;
}

/// The one character for a letter and its accent, or 0.
char32_t composed(char32_t letter, char32_t accent) {
  struct Accent {
    char32_t code;
    std::u32string_view plain;
    std::u32string_view accented;
  };
  constexpr Accent kAccents[] = {
      {0x300, U"aeiou", U"àèìòù"},
      {0x301, U"aeiouycnsz", U"áéíóúýćńśź"},
      {0x302, U"aeiou", U"âêîôû"},
      {0x303, U"ano", U"ãñõ"},
      {0x304, U"aeiou", U"āēīōū"},
      {0x306, U"agи", U"ăğй"},
      {0x307, U"ez", U"ėż"},
      {0x308, U"aeiouyеі", U"äëïöüÿёї"},
      {0x30a, U"au", U"åů"},
      {0x30b, U"ou", U"őű"},
      {0x30c, U"cdenrstz", U"čďěňřšťž"},
      {0x327, U"cst", U"çşţ"},
      {0x328, U"ae", U"ąę"},
  };
  for (const Accent& known : kAccents) {
    if (known.code != accent) continue;
    if (const size_t at = known.plain.find(letter); at != std::string::npos) {
      return known.accented[at];
    }
  }
  return 0;
}

}  // namespace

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
    const size_t bytes = first_character(text.substr(count)).bytes;
    if (bytes == 0) break;
    count += bytes;
  }
  return count;
}

std::string folded(std::string_view text) {
  if (utf8_prefix(text) != text.size()) return std::string(text);
  std::u32string codes;
  while (!text.empty()) {
    const Character next = first_character(text);
    text.remove_prefix(next.bytes);
    if (is_space(next.code)) {
      if (!codes.empty() && codes.back() != ' ') codes += ' ';
    } else if (const char32_t joined = codes.empty() ? 0 : composed(codes.back(), next.code)) {
      codes.back() = joined;
    } else {
      codes += lower_case(next.code);
    }
  }
  if (codes.ends_with(' ')) codes.pop_back();
  std::string result;
  for (const char32_t code : codes) append(result, code);
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr int kLongest = 40;
  std::string result = "\"";
  for (int count = 0; count < kLongest && !text.empty(); ++count) {
    const Character next = first_character(text);
    const bool is_control = next.code < ' ' || (next.code >= 0x7f && next.code < 0xa0);
    append(result, is_control ? U'\ufffd' : next.code);
    text.remove_prefix(next.bytes == 0 ? 1 : next.bytes);
  }
  return result + (text.empty() ? "\"" : "...\"");
}

}  // namespace weft::internal
