// Cuts a template into tokens, with transformers' settings: `trim_blocks` and `lstrip_blocks`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::internal::jinja {

struct Token {
  enum class Kind : uint8_t { Text, Print, Statement, EndOfTag, Name, String, Number, Sign, End };

  Kind kind = Kind::End;
  std::string text;
  int line = 0;
};

/// The last is of the kind End. Throws FormatError, naming the line.
std::vector<Token> tokenize(std::string_view source);

}  // namespace weft::internal::jinja
