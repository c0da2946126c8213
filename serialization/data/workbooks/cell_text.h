// A workbook's numbers as the text that a table would hold.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::internal {

/// What a cell's format says of its meaning.
struct CellStyle {
  /// `code` is such as "dd.mm.yyyy", or empty if `id` is that of a built-in format.
  static CellStyle of_format(int64_t id, std::string_view code);

  bool is_date = false;
  /// The width that zeros fill, as for postal codes.
  size_t digits = 0;
};

/// In full precision, and so that its decimal mark cannot be taken for one of thousands.
std::string number_text(double number, const CellStyle& style, char decimal);

/// Such as "2024-01-31 12:30:00", from the days since the workbook's epoch.
std::string date_text(double days, bool counts_from_1904);

}  // namespace weft::internal
