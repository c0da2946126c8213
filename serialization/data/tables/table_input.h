// The rows of a table.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "weft/serialization/data/tables/row_splitter.h"
#include "weft/serialization/data/tables/table_schema.h"
#include "weft/serialization/data/text/text_source.h"

namespace weft::internal {

/// What TableReader is made of.
class TableInput {
 public:
  TableInput(const std::filesystem::path& path, const TableFormat& format);

  TableSchema& schema() { return schema_; }
  const TableSchema& schema() const { return schema_; }
  /// From now on a row of empty cells counts, unless only blanks follow it.
  void keep_empty_rows() { keeps_empty_rows_ = true; }
  /// As TableReader::next.
  bool next();
  /// It has a cell for each column.
  const Row& row() const { return row_; }

 private:
  /// Opens `stream_` too.
  TableSchema read_start(const std::filesystem::path& path, TableFormat format);
  void read_more(const std::string& name);
  void fit_row_to_columns();
  bool has_more_cells();

  std::unique_ptr<TextSource> stream_;
  std::string text_;
  bool is_all_ = false;
  /// Of the next row in `text_`.
  size_t offset_ = 0;
  int64_t line_ = 1;
  TableSchema schema_;
  RowSplitter splitter_;
  Row row_;
  bool keeps_empty_rows_ = false;
  /// Whether a row that is not blank is known to follow.
  bool sees_more_cells_ = false;
};

}  // namespace weft::internal
