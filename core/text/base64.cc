#include "weft/core/text/base64.h"

#include "weft/core/error.h"

namespace weft::text {

namespace {

constexpr std::string_view kBase64Letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string from_base64(std::string_view text) {
  std::string bytes;
  size_t bits = 0;
  for (int count = 0; const char letter : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kBase64Letters.find(letter);
    if (value == std::string_view::npos) throw FormatError("the base64 is damaged");
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  size_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6;) text += kBase64Letters[bits >> (count -= 6) & 63];
  }
  if (count > 0) text += kBase64Letters[bits << (6 - count) & 63];
  text.resize((text.size() + 3) / 4 * 4, '=');
  return text;
}

}  // namespace weft::text
