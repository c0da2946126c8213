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

/// Such as "12.50" for two decimals.
std::string fixed(double number, int decimals);

using Row = std::vector<std::string>;

/// Prints the rows in aligned columns, made printable. Columns from `first_number` on are set
/// right.
void print_table(std::ostream& out, const std::vector<Row>& rows, size_t first_number = SIZE_MAX);

}  // namespace weft::cli
