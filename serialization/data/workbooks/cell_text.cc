#include "weft/serialization/data/workbooks/cell_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

std::string zero_padded(int64_t number, size_t digits) {
  const std::string text = join_text(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

bool shows_date(std::string_view code) {
  for (size_t at = 0; at < code.size(); ++at) {
    const char letter = code[at];
    if (letter == '\\' || letter == '_' || letter == '*') {
      ++at;
    } else if (letter == '"' || letter == '[') {
      // "[h]" starts a duration, which is a number of days.
      if (code.substr(at).starts_with("[h") || code.substr(at).starts_with("[m]")) return false;
      at = std::min(code.find(letter == '"' ? '"' : ']', at + 1), code.size());
    } else if (std::string_view("ymdhsYMDHS").find(letter) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

CellStyle CellStyle::of_format(int64_t id, std::string_view code) {
  constexpr size_t kLongestCode = 20;
  if (code.empty()) {
    return {.is_date = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || id == 45 || id == 47 ||
                       (id >= 50 && id <= 58)};
  }
  const bool is_code =
      code.size() <= kLongestCode && code.find_first_not_of('0') == std::string_view::npos;
  return {.is_date = shows_date(code), .digits = is_code ? code.size() : 0};
}

std::string number_text(double number, const CellStyle& style, char decimal) {
  const double size = std::abs(number);
  if (number >= 0 && size < 1e18 && number == std::floor(number))
    return zero_padded(static_cast<int64_t>(number), style.digits);
  const auto form =
      size > 1e-5 && size < 1e18 ? std::chars_format::fixed : std::chars_format::general;
  std::array<char, 48> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), number, form).ptr);
  const size_t mark = text.find('.');
  if (mark == std::string::npos) return text;
  text[mark] = decimal;
  return text.size() - mark == 4 ? text + '0' : text;
}

std::string date_text(double days, bool counts_from_1904) {
  namespace chrono = std::chrono;
  constexpr int64_t kDay = 86'400'000;
  constexpr double kYear10000 = 2'958'466;
  if (!(std::abs(days) < kYear10000)) return "#####";
  const double whole_days = std::floor(days + 0.5 / kDay);
  const int64_t time = std::llround((days - whole_days) * kDay);
  std::string clock =
      join_text(zero_padded(time / 3'600'000, 2), ':', zero_padded(time / 60'000 % 60, 2), ':',
                zero_padded(time / 1000 % 60, 2));
  if (time % 1000 > 0) clock += '.' + zero_padded(time % 1000, 3);
  if (whole_days == 0) return clock;
  // Spreadsheets count a 29 February 1900, which never was.
  const int epoch_day = whole_days > 0 && whole_days < 60 ? 31 : 30;
  const chrono::sys_days epoch =
      counts_from_1904 ? chrono::year(1904) / 1 / 1 : chrono::year(1899) / 12 / epoch_day;
  const chrono::year_month_day date(epoch + chrono::days(static_cast<int64_t>(whole_days)));
  return join_text(zero_padded(int{date.year()}, 4), '-', zero_padded(unsigned{date.month()}, 2),
                   '-', zero_padded(unsigned{date.day()}, 2), time > 0 ? ' ' + clock : "");
}

}  // namespace weft::internal
