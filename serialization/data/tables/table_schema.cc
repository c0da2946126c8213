#include "weft/serialization/data/tables/table_schema.h"

#include <algorithm>

#include "weft/core/text/escaping.h"
#include "weft/serialization/data/tables/dates.h"

namespace weft::internal {
namespace {

TableLayout with_names(TableLayout layout) {
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (layout.columns[column].empty()) layout.columns[column] = join_text("column ", column + 1);
  }
  return layout;
}

}  // namespace

TableSchema::TableSchema(std::string name, TableFormat format, TableLayout layout)
    : name_(std::move(name)),
      format_(std::move(format)),
      layout_(with_names(std::move(layout))),
      index_(layout_.columns, column_key),
      notations_(layout_.columns.size()) {
  add_markers(markers());
}

std::optional<size_t> TableSchema::find(std::string_view column) const {
  const int64_t position = index_.find(column);
  if (position == NameIndex::kAmbiguous) {
    throw FormatError(place(layout_.first_line), ": two columns are named '", column,
                      "'; rename or remove one");
  }
  if (position == NameIndex::kAbsent) return std::nullopt;
  return position;
}

size_t TableSchema::require(std::string_view column, std::string_view asker) const {
  if (const std::optional<size_t> position = find(column)) return *position;
  throw FormatError(name_, ": there is no column '", column, "', which ", asker, " names; ",
                    describe_columns());
}

std::string TableSchema::describe_columns() const {
  if (layout_.has_header) {
    return join_text("the header on line ", layout_.first_line, " has ", listed(columns()));
  }
  return join_text("the table seems to have no header, so its columns are ", listed(columns()),
                   " (`.header_line` gives the line that names them)");
}

void TableSchema::add_markers(const std::vector<std::string>& markers) {
  for (const std::string& marker : markers) {
    if (!format_.missing) format_.missing.emplace();
    if (std::ranges::count(*format_.missing, marker) == 0) format_.missing->push_back(marker);
    const Readings readings(marker);
    if (readings.is_number())
      missing_numbers_.push_back(readings.with_point ? *readings.with_point : *readings.with_comma);
  }
}

bool TableSchema::is_missing(std::string_view cell) const {
  if (internal::is_missing(cell, format_)) return true;
  if (missing_numbers_.empty()) return false;
  // "-999.0" is the marker "-999", but "999.000" need not be "999".
  const Readings readings(cell);
  return readings.is_number() && std::ranges::any_of(missing_numbers_, [&](double marker) {
           return readings.with_point.value_or(marker) == marker &&
                  readings.with_comma.value_or(marker) == marker;
         });
}

Notation TableSchema::notation(size_t column) const {
  Notation notation = notations_[column];
  if (const char mark = layout_.decimals[column]; mark != 0) notation.decimal = mark;
  return notation;
}

std::optional<double> TableSchema::number(const Row& row, size_t column) {
  const std::string_view cell = row.cells[column];
  // The usual spellings are no numbers, so they can wait. A user's own may be, as "-999" is.
  if (format_.missing && is_missing(cell)) return std::nullopt;
  const Notation& notation = notations_[column];
  if (!notation.dates.empty()) return parse_date(row, column);

  std::string_view digits = cell;
  if (!notation.unit.empty()) {
    const Amount amount(cell);
    if (!amount.unit.empty() && amount.unit != notation.unit) {
      throw BadRow(place(row, column), ": ", text::excerpt(cell), " is not a number of ",
                   text::excerpt(notation.unit));
    }
    digits = amount.number;
  }
  const char mark = layout_.decimals[column];
  const std::optional<double> value =
      mark != 0 ? parse_number(digits, mark) : parse_without_mark(row, column, digits);
  if (value && std::ranges::count(missing_numbers_, *value) > 0) return std::nullopt;
  if (value || is_missing(cell)) return value;
  std::string hint = notation.unit.empty() ? "" : " of " + text::excerpt(notation.unit);
  if (Readings(digits).is_number())
    hint = join_text(" where the decimal mark is '", mark, "' (`.decimal` sets it)");
  throw BadRow(place(row, column), ": ", text::excerpt(cell), " is not a number", hint);
}

std::optional<double> TableSchema::parse_date(const Row& row, size_t column) const {
  const std::string_view cell = row.cells[column];
  if (is_missing(cell)) return std::nullopt;
  const std::string& order = notations_[column].dates;
  const DateReadings readings(cell);
  const std::optional<double> value = order == "dmy"                          ? readings.day_first
                                      : order == "mdy" || !readings.day_first ? readings.month_first
                                                                              : readings.day_first;
  if (!value) {
    throw BadRow(place(row, column), ": ", text::excerpt(cell), " is not a date",
                 !readings.is_date() ? ""
                 : order == "dmy"    ? " with the day first"
                                     : " with the month first");
  }
  if (order != "dmy" && order != "mdy" && readings.month_first.value_or(*value) != *value) {
    throw BadRow(place(row, column), ": ", text::excerpt(cell),
                 " could have the day or the month first; write dates as 2024-01-31");
  }
  return value;
}

void TableSchema::learn_decimal(const Row& row, size_t column) {
  const std::string_view cell = row.cells[column];
  if (layout_.decimals[column] == 0 && cell.find_first_of(".,") != std::string_view::npos) {
    layout_.decimals[column] =
        Readings(notations_[column].unit.empty() ? cell : Amount(cell).number).proven_mark();
  }
}

char TableSchema::assumed_mark(size_t column, std::string_view digits) const {
  const char usual = layout_.usual_decimal;
  if (const std::string& stored = notations_[column].decimal; !stored.empty()) {
    return usual == 0 || usual == stored[0] ? stored[0] : '\0';
  }
  // Semicolons are what spreadsheets use where the point separates thousands. There, a point in
  // another column, such as one of latitudes, proves nothing.
  if (usual == ',' || layout_.separator == ';') return usual == ',' ? ',' : '\0';
  return usual == '.' || digits.find(',') == std::string_view::npos ? '.' : '\0';
}

std::optional<double> TableSchema::parse_without_mark(const Row& row, size_t column,
                                                      std::string_view digits) {
  if (digits.find_first_of(".,") == std::string_view::npos) return parse_number(digits, '.');
  const Readings readings(digits);
  if (!readings.is_number()) return std::nullopt;
  char mark = readings.proven_mark();
  if (mark == 0) mark = assumed_mark(column, digits);
  if (mark == 0) {
    throw FormatError(place(row, column), ": ", text::excerpt(row.cells[column]), " could be ",
                      readings.with_point.value_or(0), " or ", readings.with_comma.value_or(0),
                      "; set `.decimal` to '.' or ','");
  }
  layout_.decimals[column] = mark;
  return mark == '.' ? readings.with_point : readings.with_comma;
}

std::string TableSchema::place(int64_t line) const { return join_text(name_, ", line ", line); }

std::string TableSchema::place(const Row& row, size_t column) const {
  return join_text(place(row.line), ", column '", columns()[column], "'");
}

}  // namespace weft::internal
