// Tables as spreadsheets and scripts save them: text such as CSV and TSV, and .xlsx workbooks.
//
// Neither reading nor writing depends on the process's locale. docs/reference/data.md gives the
// rules.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/core/error.h"

namespace weft {

/// The most bytes that a row may take.
inline constexpr int64_t kMaxTableRowBytes = int64_t{1} << 22;

/// A fault in one row of a table, which leaves the other rows readable.
class BadRow : public FormatError {
 public:
  using FormatError::FormatError;
};

/// What is left unset is told from the file. Where the file does not tell, the error names the
/// setting.
struct TableFormat {
  /// Such as ',', ';', '\t' or '|'.
  char separator = 0;
  /// '.' or ','. The other may then separate thousands.
  char decimal = 0;
  /// A name that iconv knows, such as "windows-1251" or "shift_jis".
  std::string encoding;
  /// The line that names the columns, counting from 1, or 0 if none does.
  std::optional<int64_t> header_line;
  /// The cells that count as missing besides an empty one, in place of the usual spellings.
  std::optional<std::vector<std::string>> missing;
  /// A workbook's sheet, by its name or its number from 1. It is needed if several hold tables.
  std::string sheet;
  /// Whether classes and categories that differ only in letter case are two. By default "Red" and
  /// "red" are one, and "a" and "A" are two categories, but are refused as classes.
  std::optional<bool> keeps_case;
};

/// Reads a table row by row, in bounded memory. Errors are IoError or FormatError, and give the
/// file, the line and the column. Columns count from 0.
class TableReader {
 public:
  /// The path "-" is standard input. A pipe or a gzipped file will do too.
  explicit TableReader(const std::filesystem::path& path, const TableFormat& format = {});
  TableReader(TableReader&&) noexcept;
  TableReader& operator=(TableReader&&) noexcept;
  ~TableReader();

  /// Whether a line of the file names the columns.
  bool has_header() const;
  /// In UTF-8, as is all text from here. A column without a name is "column 1", "column 2"...
  const std::vector<std::string>& columns() const;
  /// The column of that name, whatever its letter case and spacing. Throws if there are two.
  std::optional<size_t> find(std::string_view name) const;

  /// Moves to the next row that is not blank, and returns false at the end. Throws BadRow if the
  /// row has too many or too few cells; reading can then go on.
  bool next();
  /// The line on which the row starts, counting from 1.
  int64_t line() const;
  /// The cell without its quotes and the spaces round it. It is valid until `next`.
  std::string_view text(size_t column) const;
  /// Whether the cell is empty, or spells a missing value.
  bool is_missing(size_t column) const;
  /// Nothing if the cell is missing. True and false are 1 and 0. Throws BadRow for any other cell
  /// that is not a finite number.
  std::optional<double> number(size_t column);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes CSV in UTF-8, cell by cell, to a stream that must outlive it.
class TableWriter {
 public:
  explicit TableWriter(std::ostream& out, char separator = ',');

  /// Text that a spreadsheet would run as a formula gets an apostrophe before it.
  TableWriter& text(std::string_view cell);
  /// The shortest digits that read back as the same number.
  TableWriter& number(double cell);
  TableWriter& number(float cell);
  template <std::integral Number>
  TableWriter& number(Number cell) {
    return whole_number(std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>{cell});
  }
  /// Hands the row to the stream.
  void end_row();

 private:
  TableWriter& whole_number(int64_t cell);
  TableWriter& whole_number(uint64_t cell);
  void start_cell();

  std::ostream& out_;
  char separator_;
  std::string row_;
  bool is_row_started_ = false;
};

}  // namespace weft
