// The columns of a table, and the meaning of their cells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/serialization/data/name_index.h"
#include "weft/serialization/data/tables/numbers.h"
#include "weft/serialization/data/tables/row_splitter.h"
#include "weft/serialization/data/tables/table_layout.h"

namespace weft::internal {

/// How a column writes its numbers. TableColumn explains the fields.
struct Notation {
  std::string decimal;
  std::string unit;
  std::string dates;
};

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

  /// The user's own spellings of a missing cell, if any.
  std::vector<std::string> markers() const {
    return format_.missing.value_or(std::vector<std::string>());
  }
  std::optional<bool> keeps_case() const { return format_.keeps_case; }
  void add_markers(const std::vector<std::string>& markers);
  bool is_missing(std::string_view cell) const;
  /// Whether it is "None", which is missing among numbers, but a value among words.
  bool may_be_a_word(std::string_view cell) const {
    return !format_.missing && spells(cell, "none");
  }

  /// Its `decimal` is the mark in use, if one is known.
  Notation notation(size_t column) const;
  void set_notation(size_t column, Notation notation) { notations_[column] = std::move(notation); }

  /// Nothing if the cell is missing; throws BadRow if it is no number. It is not const because the
  /// first cell to show a column's decimal mark settles it.
  std::optional<double> number(const Row& row, size_t column);
  /// The same for most cells, and faster. False for the rest.
  bool short_number(const Row& row, size_t column, double& value) const {
    return !format_.missing && notations_[column].dates.empty() &&
           parse_short_number(row.cells[column], layout_.decimals[column], value);
  }
  /// Only settles the mark, if the cell shows it.
  void learn_decimal(const Row& row, size_t column);

  /// Such as "prices.csv, line 14", and "prices.csv, line 14, column 'area'".
  std::string place(int64_t line) const;
  std::string place(const Row& row, size_t column) const;

 private:
  std::optional<double> parse_date(const Row& row, size_t column) const;
  std::optional<double> parse_without_mark(const Row& row, size_t column, std::string_view digits);
  /// For a cell that either mark could read. 0 if it stays open.
  char assumed_mark(size_t column, std::string_view digits) const;

  std::string name_;
  TableFormat format_;
  TableLayout layout_;
  NameIndex index_;
  std::vector<Notation> notations_;
  /// The values of the markers that are numbers.
  std::vector<double> missing_numbers_;
};

}  // namespace weft::internal
