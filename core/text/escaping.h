// Keeps users' text from breaking a line or steering the terminal.
#pragma once

#include <string>
#include <string_view>

namespace weft::internal {

/// Writes each control character as \xNN.
inline std::string escape_control_characters(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string line;
  for (const unsigned char byte : text) {
    if (byte < 0x20 || byte == 0x7f) {
      line += {'\\', 'x', kDigits[byte / 16], kDigits[byte % 16]};
    } else {
      line += static_cast<char>(byte);
    }
  }
  return line;
}

}  // namespace weft::internal
