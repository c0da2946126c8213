#include "weft/serialization/data/tables/column_survey.h"

#include <algorithm>
#include <cmath>

#include "weft/core/system/log.h"
#include "weft/core/text/unicode.h"
#include "weft/serialization/data/tables/numbers.h"

namespace weft::internal {
namespace {

/// What is kept of a column that may yet turn out to hold numbers.
constexpr int64_t kFirstValues = 1000;
constexpr int64_t kMostOneHot = 10'000;
constexpr int64_t kMostCategories = 1'000'000;
constexpr int64_t kFewWords = 3;

/// "id", "Customer ID" and "PassengerId", but not "paid".
bool is_named_as_id(const std::string& name) {
  const std::string lower = folded(name);
  return lower == "id" || lower == "index" || lower == "unnamed: 0" || lower.ends_with(" id") ||
         lower.ends_with("_id") || lower.ends_with("-id") || name.ends_with("Id") ||
         (name.ends_with("ID") &&
          name.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos);
}

}  // namespace

ColumnSurvey::ColumnSurvey(TableSchema& schema, size_t column, Kind kind, bool is_asked_for)
    : schema_(schema),
      column_(column),
      kind_(kind),
      is_asked_for_(is_asked_for),
      values_(schema.keeps_case()) {
  const Notation notation = schema.notation(column);
  has_notation_ = !notation.unit.empty() || !notation.dates.empty();
}

void ColumnSurvey::add(const Row& row) {
  const std::string_view cell = row.cells[column_];
  if (schema_.is_missing(cell)) {
    if (!schema_.may_be_a_word(cell)) {
      ++missing_;
    } else if (none_.empty()) {
      none_ = cell;
    }
    return;
  }
  ++filled_;
  if (values_.size() <= kFirstValues) values_.add(cell);
  if (kind_ == Kind::Categorical) return;

  const char mark = schema_.layout().decimals[column_];
  std::optional<double> number = parse_number(cell, mark != 0 ? mark : '.');
  // Only the first failure is spelled out, since a column of words would throw at every row.
  if (has_notation_ || (number ? mark == 0 && !ambiguity_ : words_ == 0)) {
    try {
      number = schema_.number(row, column_);
      if (!number) {
        ++missing_;
        return;
      }
    } catch (const BadRow& error) {
      if (first_word_fault_.empty()) first_word_fault_ = error.what();
      number.reset();
    } catch (const FormatError& error) {
      if (!ambiguity_) ambiguity_ = error;
    }
  }
  has_marks_ |= cell.find_first_of(".,") != std::string_view::npos;
  if (!number) {
    ++words_;
    if (distinct_words_.size() <= kFewWords) distinct_words_.add(cell);
    return;
  }
  ++numbers_;
  moments_.add(*number);
  has_fraction_ |= *number != std::floor(*number);
  has_leading_zero_ |= cell.size() > 2 && cell[0] == '0' && is_digits(cell);
}

bool ColumnSurvey::has_stray_words() const {
  return words_ > 0 && numbers_ > words_ &&
         (distinct_words_.size() <= kFewWords || words_ * 10 <= numbers_);
}

bool ColumnSurvey::is_numeric() const {
  // Digits with zeros in front are codes, such as postal ones, and not quantities.
  const bool is_code = has_leading_zero_ && !has_fraction_;
  return kind_ == Kind::Numeric || (kind_ == Kind::Unstated && !is_code &&
                                    (words_ == 0 || has_notation_ || has_stray_words()));
}

bool ColumnSurvey::needs_all_values() const {
  return values_.size() > kFirstValues && !is_numeric();
}

void ColumnSurvey::add_value(const Row& row) {
  const int64_t most = is_asked_for_ ? kMostCategories : std::min(filled_ / 2, kMostCategories);
  const std::string_view cell = row.cells[column_];
  if (values_.size() <= most && !schema_.is_missing(cell)) values_.add(cell);
}

std::string_view ColumnSurvey::objection() const {
  const int64_t distinct = values_.size();
  if (distinct == 0) return "it is empty";
  if (is_asked_for_) return "";
  if (is_numeric()) {
    const bool is_all_distinct = distinct == filled_ || distinct > kFirstValues;
    // An index that pandas or R saved comes first and has no name.
    const std::string& name = schema_.columns()[column_];
    const bool is_index = schema_.layout().has_header && column_ == 0 && name == "column 1";
    const bool is_id = is_all_distinct && !has_fraction_ && (is_index || is_named_as_id(name));
    return is_id ? "it only numbers the rows (`.numeric` keeps it)" : "";
  }
  const bool is_too_varied =
      (distinct == filled_ && filled_ >= 5) || (distinct > 20 && distinct * 2 > filled_);
  return is_too_varied ? "too few of its cells repeat (`.categorical` keeps it)" : "";
}

std::optional<TableColumn> ColumnSurvey::conclude(bool can_skip_rows,
                                                  std::optional<int64_t> most_one_hot) const {
  const std::string& name = schema_.columns()[column_];
  const std::string place = join_text(schema_.name(), ", column '", name, "'");
  if (is_numeric() && ambiguity_) throw FormatError(ambiguity_->what());
  if (is_numeric() && words_ > 0 && !can_skip_rows) {
    throw FormatError(first_word_fault_,
                      "; correct it, list it with `.missing` if it means a missing ",
                      "value, or give the column to `.categorical` or `.ignored`");
  }
  if (const std::string_view reason = objection(); !reason.empty()) {
    log_message(LogLevel::Warning, place, " is left out: ", reason);
    return std::nullopt;
  }
  TableColumn column = {.name = name, .marks_missing = missing_ > 0};
  if (is_numeric()) {
    const Notation notation = schema_.notation(column_);
    column.marks_missing |= !none_.empty();
    column.is_constant = moments_.squares() == 0;
    if (has_marks_ && notation.dates.empty()) column.decimal = notation.decimal;
    column.unit = notation.unit;
    column.dates = notation.dates;
    column.mean = moments_.mean();
    column.deviation = moments_.deviation();
    if (std::isfinite(column.mean) && std::isnormal(column.deviation)) return column;
    throw FormatError(place, ": its numbers are too large to scale");
  }
  if (const int64_t most = most_one_hot ? kMostCategories : kMostOneHot; values_.size() > most) {
    throw Unsupported(place, ": it has more categories than the limit of ", most,
                      "; give it to `.ignored`");
  }
  column.is_indexed = most_one_hot && values_.size() > *most_one_hot;
  if (!values_.first_merger().empty()) {
    log_message(LogLevel::Warning, place, ": spellings such as ", values_.first_merger(),
                " count as one category");
  }
  column.categories = values_.values();
  if (!none_.empty()) column.categories.push_back(none_);
  sort_names(column.categories);
  return column;
}

}  // namespace weft::internal
