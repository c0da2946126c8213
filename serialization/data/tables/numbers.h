// Numbers as spreadsheets write them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::internal {

/// A finite number whose decimal mark is `decimal`, '.' or ','. It may have a sign, an exponent,
/// separators of thousands, a currency's symbol or a percent sign, or be true or false.
std::optional<double> parse_number(std::string_view cell, char decimal);

/// The usual cell, quickly: a minus sign, digits and one `decimal`, in at most 15 characters. Its
/// digits and its power of ten are then exact, so their quotient is rounded right. A `decimal` of 0
/// allows only whole numbers.
inline bool parse_short_number(std::string_view cell, char decimal, double& value) {
  const bool is_negative = cell.starts_with('-');
  cell.remove_prefix(is_negative ? 1 : 0);
  if (cell.empty() || cell.size() > 15) return false;
  int64_t digits = 0;
  int64_t power = 0;
  for (const char letter : cell) {
    if (letter >= '0' && letter <= '9') {
      digits = digits * 10 + (letter - '0');
      power *= 10;
    } else if (letter == decimal && decimal != 0 && power == 0 && cell.size() > 1) {
      power = 1;
    } else {
      return false;
    }
  }
  value =
      std::copysign(static_cast<double>(digits) / static_cast<double>(std::max<int64_t>(power, 1)),
                    is_negative ? -1 : 1);
  return true;
}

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

/// A cell such as "120 m2", "3,5kg" or "EUR 12" in two parts. Any other is all `number`, as is
/// one with a currency's symbol, which is its unit too.
struct Amount {
  explicit Amount(std::string_view cell);

  std::string_view number;
  std::string_view unit;
};

/// Whether there are digits and nothing else.
inline bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether the text is `lower_case` but for the case of its ASCII letters.
bool spells(std::string_view text, std::string_view lower_case);

}  // namespace weft::internal
