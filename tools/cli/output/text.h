// Text for a terminal. Names come from users' files, so none may reach it as a control sequence.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

/// `text` with control characters and bytes that are not UTF-8 written as "\x1b".
std::string printable(std::string_view text);
/// The same, but line breaks stay.
std::string printable_lines(std::string_view text);

/// Writes "weft: `message`" to stderr.
void note(std::string_view message);
/// The same for an error, which is red on a terminal unless NO_COLOR is set.
void complain(std::string_view message);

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

/// Without blanks and line ends around it.
std::string_view trimmed(std::string_view text);
/// Such as ".csv", in lower case.
std::string extension_of(std::string_view path);

using Row = std::vector<std::string>;

struct TextTable {
  std::vector<Row> rows;
  /// The columns from here up to `end_of_numbers` are set right.
  size_t first_number = SIZE_MAX;
  size_t end_of_numbers = SIZE_MAX;

  bool is_number(size_t column) const { return column >= first_number && column < end_of_numbers; }
};

/// Prints aligned columns, made printable. No column is narrower than `widths` says, and the widths
/// used are returned, so that a long table can be printed in parts.
std::vector<size_t> print_table(std::ostream& out, const TextTable& table,
                                std::vector<size_t> widths = {});

}  // namespace weft::cli
