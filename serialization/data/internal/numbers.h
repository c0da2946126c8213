// Numbers as spreadsheets write them.
#pragma once

#include <optional>
#include <string_view>

namespace weft::internal {

/// A finite number whose decimal mark is `decimal`, '.' or ','. It may have a sign, an exponent,
/// separators of thousands, a currency's symbol or a percent sign, or be true or false.
std::optional<double> parse_number(std::string_view cell, char decimal);

/// What a cell reads as under either decimal mark.
struct Readings {
  explicit Readings(std::string_view cell)
      : with_point(parse_number(cell, '.')), with_comma(parse_number(cell, ',')) {}

  bool is_number() const { return with_point || with_comma; }
  /// The mark that the cell proves to be in use, or 0.
  char proven_mark() const {
    return with_point && !with_comma ? '.' : with_comma && !with_point ? ',' : '\0';
  }

  std::optional<double> with_point;
  std::optional<double> with_comma;
};

/// Whether there are digits and nothing else.
inline bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether the text is `lower_case` but for the case of its ASCII letters.
bool spells(std::string_view text, std::string_view lower_case);

}  // namespace weft::internal
