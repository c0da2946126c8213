// Telling a table's separator, header and decimal marks from its first rows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/serialization/data/table.h"

namespace weft::internal {

struct TableLayout {
  char separator = ',';
  bool has_header = false;
  /// Of the header, or of the first row if there is none.
  int64_t first_line = 1;
  /// Of a row of units below the header, or 0.
  int64_t units_line = 0;
  /// Where the rows below those start.
  size_t data_offset = 0;
  int64_t data_line = 1;
  /// Empty texts where the header gives no name.
  std::vector<std::string> columns;
  /// For each column '.', ',' or 0 if neither its own cells nor the format tell yet.
  std::vector<char> decimals;
  /// The mark of the columns that show one, if they agree, and else 0.
  char usual_decimal = 0;
};

/// `start` is the beginning of the text, or with `is_all` the whole. Throws FormatError if it holds
/// no row or is ambiguous.
TableLayout find_layout(std::string_view start, bool is_all, const TableFormat& format);

/// Whether the cell stands for no value.
bool is_missing(std::string_view cell, const TableFormat& format);

}  // namespace weft::internal
