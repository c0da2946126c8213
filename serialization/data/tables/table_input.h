// The rows of a table, and the meaning of their cells.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/table.h"
#include "weft/serialization/data/tables/numbers.h"
#include "weft/serialization/data/tables/row_splitter.h"
#include "weft/serialization/data/tables/table_layout.h"
#include "weft/serialization/data/text/text_stream.h"

namespace weft::internal {

/// A table's columns, and how their cells are read. Its errors name the file.
class TableSchema {
 public:
  TableSchema(std::string name, TableFormat format, TableLayout layout);

  /// The path, or "standard input".
  const std::string& name() const { return name_; }
  const TableLayout& layout() const { return layout_; }
  const std::vector<std::string>& columns() const { return layout_.columns; }
  std::optional<size_t> find(std::string_view column) const;
  /// Throws FormatError, saying that `asker` names a column that is not there.
  size_t require(std::string_view column, std::string_view asker) const;
  /// For an error about a column that is not there.
  std::string describe_columns() const;

  bool is_missing(std::string_view cell) const { return internal::is_missing(cell, format_); }
  /// Nothing if the cell is missing; throws BadRow if it is no number. It is not const because the
  /// first cell to show a column's decimal mark settles it.
  std::optional<double> number(const Row& row, size_t column);
  /// The same for most cells, and faster. False for the rest.
  bool short_number(const Row& row, size_t column, double& value) const {
    return !format_.missing &&
           parse_short_number(row.cells[column], layout_.decimals[column], value);
  }
  /// Only settles the mark, if the cell shows it.
  void learn_decimal(const Row& row, size_t column);

  /// Such as "prices.csv, line 14", and "prices.csv, line 14, column 'area'".
  std::string place(int64_t line) const;
  std::string place(const Row& row, size_t column) const;

 private:
  std::optional<double> parse_without_mark(const Row& row, size_t column);

  std::string name_;
  TableFormat format_;
  TableLayout layout_;
  NameIndex index_;
};

/// What TableReader is made of.
class TableInput {
 public:
  TableInput(const std::filesystem::path& path, const TableFormat& format);

  TableSchema& schema() { return schema_; }
  const TableSchema& schema() const { return schema_; }
  /// As TableReader::next.
  bool next();
  /// It has a cell for each column.
  const Row& row() const { return row_; }

 private:
  TableSchema read_start(const std::string& name, const TableFormat& format);
  void read_more(const std::string& name);
  void fit_row_to_columns();
  bool is_closing_total();

  TextStream stream_;
  std::string text_;
  bool is_all_ = false;
  /// Of the next row in `text_`.
  size_t offset_ = 0;
  int64_t line_ = 1;
  TableSchema schema_;
  RowSplitter splitter_;
  Row row_;
  bool has_seen_total_ = false;
};

}  // namespace weft::internal
