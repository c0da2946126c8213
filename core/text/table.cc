#include "weft/core/text/table.h"

#include <algorithm>

#include "weft/core/text/escaping.h"

namespace weft::text {

std::string aligned(const Table& table) {
  std::vector<size_t> widths;
  return aligned(table, widths);
}

std::string aligned(const Table& table, std::vector<size_t>& widths) {
  for (const Row& row : table.rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printed_width(row[column]));
    }
  }
  std::string lines;
  for (const Row& row : table.rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const std::string gap(widths[column] - printed_width(row[column]), ' ');
      line += (table.is_number(column) ? gap + cell : cell + gap) + "  ";
    }
    lines += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return lines;
}

}  // namespace weft::text
