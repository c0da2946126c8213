// Numbers and lists as people read them, whatever the locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// Such as "12.50" for two decimals.
std::string fixed(double number, int decimals);
/// Such as "0.01235" for four digits.
std::string rounded(double number, int digits);
/// Such as "12.5%".
std::string percent(double share, int decimals = 1);
/// Such as "1,234,567".
std::string grouped(int64_t number);
/// Such as "1 row" or "2,000 rows".
std::string counted(int64_t number, std::string_view noun, std::string_view plural = "");
/// The items with commas between. A long list ends as "and 980 more".
std::string list_of(const std::vector<std::string>& items, size_t most = 20);
/// The same with each item in quotes, or "none".
std::string quoted_list(const std::vector<std::string>& items);
/// Each item on a new, indented line, without immediate repeats.
std::string indented_list(const std::vector<std::string>& items);

/// Without blanks and line ends around it.
std::string_view trimmed(std::string_view text);

}  // namespace weft::text
