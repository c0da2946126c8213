// Tables of plain text, with their columns aligned for a terminal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::text {

using Row = std::vector<std::string>;

struct Table {
  bool is_number(size_t column) const { return column >= first_number && column < end_of_numbers; }

  std::vector<Row> rows;
  /// The columns from here up to `end_of_numbers` are set right.
  size_t first_number = SIZE_MAX;
  size_t end_of_numbers = SIZE_MAX;
};

/// One line for each row, made printable.
std::string aligned(const Table& table);
/// The same for one part of a long table. No column is narrower than `widths` says, and `widths`
/// grows to what this part needed.
std::string aligned(const Table& table, std::vector<size_t>& widths);

}  // namespace weft::text
