// Deciding from a column's cells what features it should give.
#pragma once

#include <optional>

#include "weft/graph/evaluation/moments.h"
#include "weft/graph/metadata.h"
#include "weft/serialization/data/tables/table_schema.h"

namespace weft::internal {

class ColumnSurvey {
 public:
  enum class Kind : uint8_t { Unstated, Numeric, Categorical };

  /// `schema` must outlive this. A column that the user has asked for is never left out.
  ColumnSurvey(TableSchema& schema, size_t column, Kind kind, bool is_asked_for);

  size_t column() const { return column_; }
  bool is_asked_for() const { return is_asked_for_; }

  void add(const Row& row);
  /// Whether it holds more categories than `add` keeps. Each row must then go to `add_value` too.
  bool needs_all_values() const;
  void add_value(const Row& row);
  /// Nothing, after a warning, if the column is of no use. A few words among numbers are refused
  /// unless their rows can be skipped.
  std::optional<TableColumn> conclude(bool can_skip_rows,
                                      std::optional<int64_t> most_one_hot) const;

 private:
  bool has_stray_words() const;
  bool is_numeric() const;
  /// Why the column should be left out, or empty.
  std::string_view objection() const;

  TableSchema& schema_;
  size_t column_;
  Kind kind_;
  bool is_asked_for_;
  /// Whether its numbers are amounts or dates.
  bool has_notation_ = false;
  int64_t filled_ = 0;
  int64_t missing_ = 0;
  int64_t numbers_ = 0;
  int64_t words_ = 0;
  bool has_fraction_ = false;
  bool has_marks_ = false;
  /// The first "None", if there is any.
  std::string none_;
  bool has_leading_zero_ = false;
  Moments moments_;
  /// Each stops growing once it is too large to be of use.
  Vocabulary values_;
  Vocabulary distinct_words_;
  std::string first_word_fault_;
  /// Matters only if the column is taken for numbers.
  std::optional<FormatError> ambiguity_;
};

}  // namespace weft::internal
