#include "weft/core/text/base64.h"

#include "weft/core/error.h"

namespace weft::internal {

std::string from_base64(std::string_view text) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  size_t bits = 0;
  for (int count = 0; const char letter : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kLetters.find(letter);
    if (value == std::string_view::npos) throw FormatError("the base64 is damaged");
    bits = bits << 6 | value;
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

}  // namespace weft::internal
