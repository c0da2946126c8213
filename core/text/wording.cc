#include "weft/core/text/wording.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "weft/core/error.h"

namespace weft::text {
namespace {

std::string format(double number, std::chars_format style, int precision) {
  std::array<char, 400> text;  // The largest double has 309 digits.
  return {text.data(), std::to_chars(text.begin(), text.end(), number, style, precision).ptr};
}

}  // namespace

std::string fixed(double number, int decimals) {
  return format(number, std::chars_format::fixed, decimals);
}

std::string rounded(double number, int digits) {
  // Large numbers keep their whole part, which reads better than an exponent.
  const bool is_large = std::abs(number) >= std::pow(10, digits) && std::abs(number) < 1e15;
  return is_large ? fixed(number, 0) : format(number, std::chars_format::general, digits);
}

std::string percent(double share, int decimals) { return fixed(100 * share, decimals) + '%'; }

std::string grouped(int64_t number) {
  std::string text = join_text(number);
  for (int64_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string counted(int64_t number, std::string_view noun, std::string_view plural) {
  if (number == 1) return join_text("1 ", noun);
  return join_text(grouped(number), ' ', plural.empty() ? join_text(noun, 's') : plural);
}

std::string list_of(const std::vector<std::string>& items, size_t most) {
  std::string text;
  for (size_t index = 0; index < std::min(items.size(), most); ++index) {
    text += join_text(index == 0 ? "" : ", ", items[index]);
  }
  if (items.size() > most) text += join_text(" and ", items.size() - most, " more");
  return text;
}

std::string quoted_list(const std::vector<std::string>& items) {
  constexpr size_t kShown = 12;
  std::string text = items.empty() ? "none" : "";
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i) {
    text += join_text(i == 0 ? "'" : ", '", items[i], '\'');
  }
  return items.size() > kShown ? join_text(text, " and ", items.size() - kShown, " more") : text;
}

std::string indented_list(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == 0 || items[i] != items[i - 1]) text += "\n  " + items[i];
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

}  // namespace weft::text
