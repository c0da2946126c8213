#include "weft/serialization/data/tables/target_column.h"

#include <cmath>
#include <limits>
#include <set>

#include "weft/core/system/log.h"
#include "weft/graph/evaluation/moments.h"
#include "weft/serialization/data/tables/numbers.h"

namespace weft::internal {
namespace {

constexpr int64_t kMostNumberedClasses = 20;
/// Up to here, numbers that count from 0 or 1 without a gap are as likely classes as quantities.
constexpr int64_t kMostDoubtfulClasses = 100;
constexpr int64_t kMostClasses = 100000;

}  // namespace

void TargetColumn::survey(int64_t count) {
  // The model could only give a date as a number.
  schema_.set_notation(column_, {.unit = schema_.notation(column_).unit});
  StoredRows::Cursor cursor(rows_);
  int64_t words = 0;
  for (int64_t index = 0; index < count; ++index) {
    const std::string_view label = cursor.at(index).cells[column_];
    if (!schema_.is_missing(label)) words += Readings(Amount(label).number).is_number() ? -1 : 1;
  }
  has_words_ = words > 0;
}

bool TargetColumn::is_missing(const Row& row) const {
  const std::string_view label = row.cells[column_];
  return schema_.is_missing(label) && !(has_words_ && schema_.may_be_a_word(label));
}

Task TargetColumn::evident_task(int64_t outputs) const {
  std::set<double> values;
  int64_t words = 0;
  int64_t numbers = 0;
  bool has_fraction = false;
  bool are_positions = outputs > 1;
  StoredRows::Cursor cursor(rows_);
  const bool has_unit = !schema_.notation(column_).unit.empty();
  for (const int64_t index : usable_) {
    const Row& row = cursor.at(index);
    if (is_missing(row)) continue;
    const std::string_view cell = row.cells[column_];
    const Readings readings(has_unit ? Amount(cell).number : cell);
    const double number = readings.with_point.value_or(readings.with_comma.value_or(0));
    ++(readings.is_number() ? numbers : words);
    has_fraction |= number != std::floor(number);
    are_positions &= number >= 0 && number < static_cast<double>(outputs);
    if (readings.is_number() && values.size() <= kMostDoubtfulClasses) values.insert(number);
  }
  // A few words among quantities are mistakes, to be reported as such.
  if (words >= numbers) return Task::Classification;
  if (has_fraction || has_unit) return Task::Regression;
  const int64_t count = std::ssize(values);
  const bool do_repeat = count * 2 <= numbers;
  if (are_positions || (do_repeat && count <= kMostNumberedClasses)) return Task::Classification;
  const double first = *values.begin();
  if (outputs == 0 && do_repeat && count <= kMostDoubtfulClasses && (first == 0 || first == 1) &&
      *values.rbegin() == first + static_cast<double>(count - 1)) {
    throw FormatError(schema_.name(), ", column '", name(), "': its numbers ", first, " to ",
                      *values.rbegin(), " could be classes or a quantity; say which with `.task`");
  }
  return Task::Regression;
}

bool TargetColumn::is_labelled(const Row& row) {
  return task == Task::Regression ? schema_.number(row, column_).has_value() : !is_missing(row);
}

void TargetColumn::read(std::optional<bool> keeps_case) {
  if (task == Task::Classification) return read_classes(keeps_case);
  StoredRows::Cursor cursor(rows_);
  for (const int64_t index : usable_)
    quantities_.push_back(schema_.number(cursor.at(index), column_)
                              .value_or(std::numeric_limits<double>::quiet_NaN()));
}

void TargetColumn::read_classes(std::optional<bool> keeps_case) {
  Vocabulary values(keeps_case);
  StoredRows::Cursor cursor(rows_);
  for (const int64_t index : usable_) {
    const Row& row = cursor.at(index);
    classes.push_back(is_missing(row) ? -1 : values.add(row.cells[column_]));
    if (values.size() > kMostClasses) {
      throw Unsupported(schema_.name(), ", column '", name(),
                        "': it has more classes than the limit of ", kMostClasses);
    }
  }
  if (!values.first_doubt().empty()) {
    throw FormatError(schema_.name(), ", column '", name(), "': ", values.first_doubt(),
                      " could be one class or two; say which with `.keeps_case`");
  }
  if (!values.first_merger().empty()) {
    log_message(LogLevel::Warning, schema_.name(), ", column '", name(), "': spellings such as ",
                values.first_merger(), " count as one class");
  }
  set_classes(values.values());
}

TableTarget TargetColumn::fit(ExampleList examples) const {
  if (task == Task::Classification) {
    if (class_names.size() > 1) return {name(), name(), class_names};
    throw InvalidArgument(
        schema_.name(), ", column '", name(), "': there is nothing to learn from ",
        class_names.empty() ? "no labels" : "the one class " + listed(class_names));
  }
  Moments moments;
  for (const int64_t example : examples) {
    if (!std::isnan(quantities_[example])) moments.add(quantities_[example]);
  }
  const Notation notation = schema_.notation(column_);
  return {name(), name(), {}, moments.mean(), moments.deviation(), notation.decimal, notation.unit};
}

Tensor TargetColumn::scaled(ExampleList examples, const TableTarget& target) const {
  std::vector<float> labels;
  labels.reserve(examples.size());
  for (const int64_t example : examples)
    labels.push_back(static_cast<float>((quantities_[example] - target.mean) / target.deviation));
  return Tensor::of({std::ssize(examples)}, labels);
}

std::string TargetColumn::label_place(int64_t example) const {
  return schema_.place(StoredRows::Cursor(rows_).at(usable_[example]), column_);
}

}  // namespace weft::internal
