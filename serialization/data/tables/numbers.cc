#include "weft/serialization/data/tables/numbers.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <string>

#include <fast_float/fast_float.h>

#include "weft/core/text/unicode.h"

namespace weft::internal {
namespace {

using Texts = std::initializer_list<std::string_view>;

constexpr std::string_view kNarrowSpace = "\u202f";
const Texts kSpaces = {" ", kNoBreakSpace, kNarrowSpace};
const Texts kCurrencies = {"$", "€", "£", "¥", "₹"};

bool parse_plain(std::string_view text, char decimal, double& value) {
  const char* const end = std::to_address(text.end());
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto result =
      fast_float::from_chars_advanced(std::to_address(text.begin()), end, value, options);
  // A number too small for a double is reported as out of range, and read as zero.
  return result.ec != std::errc::invalid_argument && result.ptr == end && std::isfinite(value);
}

/// Removes whichever of the texts comes first in `cell`, and returns it.
std::string_view take_prefix(std::string_view& cell, Texts texts) {
  for (const std::string_view text : texts) {
    if (!cell.starts_with(text)) continue;
    cell.remove_prefix(text.size());
    return text;
  }
  return "";
}

bool take_suffix(std::string_view& cell, Texts texts) {
  const auto* found = std::ranges::find_if(texts, [&](auto text) { return cell.ends_with(text); });
  if (found != texts.end()) cell.remove_suffix(found->size());
  return found != texts.end();
}

std::string_view take_digits(std::string_view& cell) {
  const std::string_view digits = cell.substr(0, cell.find_first_not_of("0123456789"));
  cell.remove_prefix(digits.size());
  return digits;
}

/// The cell without its separators of thousands, or empty if they are not where such belong.
std::string ungrouped(std::string_view cell, char decimal) {
  std::string digits(take_digits(cell));
  const std::string_view separator =
      take_prefix(cell, {decimal == '.' ? "," : ".", "'", "’", " ", kNoBreakSpace, kNarrowSpace});
  if (separator.empty()) return digits.append(cell);
  if (digits.empty() || digits.size() > 3 || digits[0] == '0') return "";
  while (true) {
    const std::string_view group = take_digits(cell);
    const bool is_last = take_prefix(cell, {separator}).empty();
    const bool is_lakh = !is_last && separator == "," && group.size() == 2;
    if (group.size() != 3 && !is_lakh) return "";
    digits += group;
    if (is_last) return cell.empty() || cell[0] == decimal ? digits.append(cell) : "";
  }
}

/// Accountants write a negative number as (12) or 12-.
bool take_sign_of_accounts(std::string_view& cell) {
  if (!cell.starts_with('(') || !cell.ends_with(')')) return take_suffix(cell, {"-"});
  cell = cell.substr(1, cell.size() - 2);
  return true;
}

std::optional<double> parse_formatted(std::string_view cell, char decimal) {
  if (spells(cell, "true")) return 1;
  if (spells(cell, "false")) return 0;
  const Texts signs = {"+", "-", "−"};
  std::string_view sign = take_sign_of_accounts(cell) ? "-" : take_prefix(cell, signs);
  const bool is_percent = take_suffix(cell, {"%"});
  if (is_percent || take_suffix(cell, kCurrencies)) {
    take_suffix(cell, kSpaces);
  } else if (!take_prefix(cell, kCurrencies).empty()) {
    take_prefix(cell, kSpaces);
    if (sign.empty()) sign = take_prefix(cell, signs);
  }
  std::string plain = ungrouped(cell, decimal);
  // Dividing by 100 would round a second time.
  if (is_percent) plain += "e-2";
  double value = 0;
  if (plain.starts_with('-') || !parse_plain(plain, decimal, value)) return std::nullopt;
  return sign.empty() || sign == "+" ? value : -value;
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, char decimal) {
  double value = 0;
  if (parse_plain(cell, decimal, value)) return value;
  // The full-width digits of East Asian keyboards start with this byte.
  const bool may_be_full_width = cell.find('\xef') != std::string_view::npos;
  return may_be_full_width ? parse_formatted(folded(cell), decimal)
                           : parse_formatted(cell, decimal);
}

Amount::Amount(std::string_view cell) : number(cell) {
  constexpr size_t kLongestUnit = 12;
  for (const std::string_view symbol : kCurrencies) {
    if (cell.find(symbol) == std::string_view::npos || !Readings(cell).is_number()) continue;
    unit = symbol;
    return;
  }
  const auto accept = [&](std::string_view digits, std::string_view name) {
    take_prefix(digits, kSpaces);
    take_suffix(digits, kSpaces);
    const bool is_name =
        name.size() <= kLongestUnit && name.find_first_of(" :") == std::string_view::npos;
    if (!is_name || digits.empty() || !Readings(digits).is_number() || Readings(cell).is_number())
      return;
    number = digits;
    unit = name;
  };
  // A currency's code may come first.
  if (cell.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 3 && cell[3] == ' ') {
    accept(cell.substr(3), cell.substr(0, 3));
    return;
  }
  std::string_view rest = cell;
  while (!take_digits(rest).empty() ||
         !take_prefix(rest, {"-", "+", ".", ",", "'", " ", kNoBreakSpace, kNarrowSpace}).empty()) {
  }
  const bool starts_with_letter = !rest.empty() && static_cast<unsigned char>(rest[0]) >= 'A';
  if (starts_with_letter) accept(cell.substr(0, cell.size() - rest.size()), rest);
}

bool spells(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, [](char given, char lower) {
    return (given >= 'A' && given <= 'Z' ? given + ('a' - 'A') : given) == lower;
  });
}

}  // namespace weft::internal
