#include "weft/serialization/data/tables/whole_table.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "weft/graph/evaluation/moments.h"
#include "weft/serialization/data/tables/dates.h"

namespace weft::internal {
namespace {

/// Whichever reading fits, since a wrong one only keeps a row from passing for a summary.
std::optional<double> rough_number(std::string_view cell, const TableSchema& schema,
                                   size_t column) {
  const char own = schema.layout().decimals[column];
  const char mark = own != 0 ? own : schema.layout().usual_decimal == ',' ? ',' : '.';
  if (double value = 0; parse_short_number(cell, mark, value)) return value;
  const std::string_view digits = Amount(cell).number;
  const std::optional<double> value = parse_number(digits, mark);
  return value ? value : parse_number(digits, mark == '.' ? ',' : '.');
}

/// How far rounding to the digits that it shows may have moved a number.
double half_last_digit(double number) {
  double unit = 1;
  while (unit > 1e-9 && std::abs(std::remainder(number, unit)) > unit * 1e-6) unit /= 10;
  return unit / 2;
}

class ColumnTotals {
 public:
  explicit ColumnTotals(const TableSchema& schema)
      : schema_(schema), columns_(schema.columns().size()) {}

  void add(const Row& row) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (const std::optional<double> value = rough_number(row.cells[i], schema_, i)) {
        columns_[i].moments.add(*value);
        columns_[i].largest = std::max(columns_[i].largest, std::abs(*value));
        ++columns_[i].count;
      }
    }
  }

  /// Whether the row has a label or a gap, each of its numbers is its column's sum, mean or count,
  /// and one of them could hardly be so by chance.
  bool are_in(const Row& row) const {
    bool has_label = false;
    bool is_telling = false;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const auto& [moments, count, largest] = columns_[i];
      const std::optional<double> value = rough_number(row.cells[i], schema_, i);
      has_label |= !value;
      if (!value || *value == count) continue;
      if (count < 3) return false;
      const double slack = half_last_digit(*value) + 1e-9 * std::abs(*value);
      const double off_mean = std::abs(*value - moments.mean());
      const bool is_sum = std::abs(*value - moments.mean() * count) <= slack * std::sqrt(count);
      if (!is_sum && off_mean > slack) return false;
      is_telling |= is_sum ? std::abs(*value) > largest + slack * count
                           : moments.squares() > 0 && slack < moments.deviation() / 100;
    }
    return has_label && is_telling;
  }

 private:
  struct Column {
    Moments moments;
    double count = 0;
    double largest = 0;
  };

  const TableSchema& schema_;
  std::vector<Column> columns_;
};

/// A column has a unit, or holds dates, if its first filled cell does and few others differ. Those
/// few, and amounts in any other unit, are then refused as stray words.
class NotationSurvey {
 public:
  void add(std::string_view cell) {
    if (filled_++ == 0) {
      has_dates_ = DateReadings(cell).is_date();
      if (!has_dates_) unit_ = Amount(cell).unit;
    }
    if (has_dates_) {
      const DateReadings readings(cell);
      others_ += readings.is_date() ? 0 : 1;
      shows_day_first_ |= readings.day_first && !readings.month_first;
      shows_month_first_ |= readings.month_first && !readings.day_first;
    } else if (!unit_.empty()) {
      const Amount amount(cell);
      others_ += !amount.unit.empty() || Readings(cell).is_number() ? 0 : 1;
      if (units_.size() <= kMostUnits) units_.emplace(amount.unit);
      if (amounts_.size() <= kFewestAmounts) amounts_.emplace(amount.number);
    }
  }

  bool is_settled() const { return filled_ > 0 && !has_dates_ && unit_.empty(); }

  Notation conclude() const {
    if (others_ * 10 > filled_) return {};
    if (!has_dates_) {
      // Few numbers with several endings are codes, such as "2a" and "3b".
      const size_t units = units_.size() - units_.count("");
      const bool is_code =
          units > kMostUnits - 1 || (units > 1 && amounts_.size() <= kFewestAmounts);
      return {.unit = is_code ? "" : unit_};
    }
    return {.dates = shows_day_first_ ? "dmy" : shows_month_first_ ? "mdy" : "ymd"};
  }

 private:
  static constexpr size_t kMostUnits = 5;
  static constexpr size_t kFewestAmounts = 12;

  std::set<std::string> units_;
  std::set<std::string> amounts_;
  int64_t filled_ = 0;
  int64_t others_ = 0;
  std::string unit_;
  bool has_dates_ = false;
  bool shows_day_first_ = false;
  bool shows_month_first_ = false;
};

}  // namespace

int64_t count_rows_above_summary(const StoredRows& rows, const TableSchema& schema) {
  constexpr int64_t kMostSummaryRows = 3;
  ColumnTotals totals(schema);
  StoredRows::Cursor cursor(rows);
  for (int64_t index = 0; index < rows.size(); ++index) {
    int64_t end = index;
    if (index >= rows.size() - kMostSummaryRows) {
      while (end < rows.size() && totals.are_in(cursor.at(end))) ++end;
    }
    if (end == rows.size()) return index;
    totals.add(cursor.at(index));
  }
  return rows.size();
}

void learn_notations(const StoredRows& rows, int64_t count, TableSchema& schema) {
  std::vector<NotationSurvey> surveys(schema.columns().size());
  StoredRows::Cursor cursor(rows);
  for (int64_t index = 0; index < count; ++index) {
    const Row& row = cursor.at(index);
    for (size_t i = 0; i < surveys.size(); ++i) {
      if (!surveys[i].is_settled() && !schema.is_missing(row.cells[i]))
        surveys[i].add(row.cells[i]);
    }
    if (std::ranges::all_of(surveys, &NotationSurvey::is_settled)) break;
  }
  for (size_t i = 0; i < surveys.size(); ++i) schema.set_notation(i, surveys[i].conclude());
  for (int64_t index = 0; index < count; ++index) {
    const Row& row = cursor.at(index);
    for (size_t i = 0; i < surveys.size(); ++i) schema.learn_decimal(row, i);
  }
}

std::vector<std::optional<double>> find_counters(const StoredRows& rows, int64_t count) {
  constexpr int64_t kFewestRows = 20;
  std::vector<std::optional<double>> firsts;
  StoredRows::Cursor cursor(rows);
  for (int64_t index = 0; index < count; ++index) {
    const Row& row = cursor.at(index);
    firsts.resize(row.cells.size());
    for (size_t i = 0; i < firsts.size(); ++i) {
      double value = 0;
      const bool is_whole = parse_short_number(row.cells[i], 0, value);
      if (is_whole && index == 0 && count >= kFewestRows) firsts[i] = value;
      if (!is_whole || firsts[i] != value - static_cast<double>(index)) firsts[i].reset();
    }
    if (std::ranges::none_of(firsts, &std::optional<double>::has_value)) break;
  }
  return firsts;
}

}  // namespace weft::internal
