#include <algorithm>
#include <cmath>
#include <set>

#include "weft/core/system/log.h"
#include "weft/core/text/escaping.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/example_store.h"
#include "weft/serialization/data/tables/column_survey.h"
#include "weft/serialization/data/tables/numbers.h"
#include "weft/serialization/data/tables/row_encoder.h"
#include "weft/serialization/data/tables/stored_rows.h"
#include "weft/serialization/data/tables/table_input.h"
#include "weft/serialization/data/tables/whole_table.h"

namespace weft::internal {
namespace {

constexpr int64_t kMostNumberedClasses = 20;
/// Up to here, numbers that count from 0 or 1 without a gap are as likely classes as quantities.
constexpr int64_t kMostDoubtfulClasses = 100;
constexpr int64_t kMostClasses = 100000;

class TableExamples final : public ExampleStore {
 public:
  TableExamples(TableInput input, const ExampleOptions& options, const ComputationGraph* graph)
      : schema_(input.schema()) {
    kind = DataKind::Table;
    column_names = schema_.columns();
    on_skip = options.on_skip;
    const TablePreprocessing* const trained =
        graph != nullptr && graph->metadata().table ? &*graph->metadata().table : nullptr;
    if (options.target.empty() && (trained == nullptr || trained->target.empty())) {
      throw InvalidArgument(schema_.name(), ": name the column to predict with `.target`; ",
                            schema_.describe_columns());
    }
    target_ = options.target.empty() ? schema_.require(trained->target, "the model's target")
                                     : schema_.require(options.target, "`.target`");
    if (!options.id_column.empty()) id_ = schema_.require(options.id_column, "`.id_column`");
    if (trained != nullptr) schema_.add_markers(trained->missing_markers);
    const bool is_trained_target =
        trained != nullptr && column_key(trained->target) == column_key(target_name());
    read_rows(input);
    if (is_trained_target)
      schema_.set_notation(target_, {trained->target_decimal, trained->target_unit});

    if (options.task) {
      task = *options.task;
    } else if (is_trained_target) {
      task = graph->metadata().class_names.empty() ? Task::Regression : Task::Classification;
    } else {
      task = evident_task(graph != nullptr ? count_outputs(*graph) : 0);
    }
    // A model that names its classes settles which spellings are one.
    const bool knows_classes = graph != nullptr && !graph->metadata().class_names.empty();
    if (task == Task::Regression) {
      read_targets();
    } else {
      read_classes(knows_classes ? true : schema_.keeps_case());
    }
  }

  int64_t size() const override { return std::ssize(usable_); }

  std::string id(int64_t example) const override {
    StoredRows::Cursor cursor(rows_);
    const Row& row = cursor.at(usable_[example]);
    return id_ ? std::string(row.cells[*id_]) : join_text(row.line);
  }

  std::string label_place(int64_t example) const override {
    return schema_.place(StoredRows::Cursor(rows_).at(usable_[example]), target_);
  }

  Metadata fit(ExampleList examples, const ColumnOptions& options) const override {
    TableSchema schema = schema_;
    std::vector<ColumnSurvey> surveys = plan_surveys(schema, options);
    Moments target;
    StoredRows::Cursor cursor(rows_);
    for (const int64_t example : examples) {
      const Row& row = cursor.at(usable_[example]);
      for (ColumnSurvey& survey : surveys) survey.add(row);
      if (task == Task::Regression) target.add(targets_[example]);
    }
    for (ColumnSurvey& survey : surveys) {
      if (!survey.needs_all_values()) continue;
      for (const int64_t example : examples) survey.add_value(cursor.at(usable_[example]));
    }
    TablePreprocessing table = {.missing = options.missing,
                                .unknown_category = options.unknown_category,
                                .target = target_name(),
                                .target_mean = target.mean(),
                                .target_deviation = target.deviation(),
                                .missing_markers = schema_.markers()};
    if (task == Task::Regression) {
      table.target_decimal = schema_.notation(target_).decimal;
      table.target_unit = schema_.notation(target_).unit;
    }
    std::optional<std::string> counter;
    for (const ColumnSurvey& survey : surveys) {
      if (auto column = survey.conclude(on_skip != nullptr, options.most_one_hot)) {
        schema.require(column->name, "the model");  // Two of one name could not be told apart.
        if (is_row_number(survey)) counter = column->name;
        table.columns.push_back(std::move(*column));
      }
    }
    if (counter && table.columns.size() > 1) {
      throw FormatError(name, ", column '", *counter,
                        "': it counts the rows, so a model would learn their order; give it to "
                        "`.ignored`, or to `.numeric` if it is a quantity");
    }
    if (table.columns.empty()) throw FormatError(name, ": no column is left to learn from");
    return {.table = std::move(table)};
  }

  NamedType input_type(const Metadata& metadata) const override {
    const int64_t plain = std::ssize(schema_.columns()) - std::ssize(reserved());
    const int64_t features = metadata.table ? metadata.table->num_features() : plain;
    return {"features", {.sizes = {"batch", features}}};
  }

  Feed feed(const ComputationGraph& graph, ExampleList examples,
            const Augmentation&) const override {
    const TablePreprocessing table = graph.metadata().table.value_or(TablePreprocessing{});
    require_suits(graph, table);
    const auto schema = std::make_shared<TableSchema>(schema_);
    const auto encoder =
        std::make_shared<RowEncoder>(graph, *schema, reserved(), RowEncoder::Use::Examples);
    const ClassLabels labels(*this, graph);
    Feed feed = {.examples = {examples.begin(), examples.end()},
                 .is_in_memory = rows_.is_in_memory()};
    if (task == Task::Classification) feed.examples = labels.known(examples);
    remove_bad_rows(feed.examples, *encoder);
    feed.read = [this, schema, encoder, labels, output = graph.outputs()[0].name,
                 mean = table.target_mean,
                 deviation = table.target_deviation](ExampleList batch, const Random&) {
      StoredRows::Cursor cursor(rows_);
      std::vector<double> features;
      std::vector<float> targets;
      for (const int64_t example : batch) {
        encoder->append(cursor.at(usable_[example]), features);
        if (task == Task::Classification) continue;
        targets.push_back(static_cast<float>((targets_[example] - mean) / deviation));
      }
      return Batch({{encoder->input().name, encoder->to_input(features)}},
                   task == Task::Classification
                       ? labels.of(batch)
                       : NamedTensors{{output, Tensor::of({std::ssize(batch)}, targets)}});
    };
    return feed;
  }

 private:
  const std::string& target_name() const { return schema_.columns()[target_]; }

  std::vector<size_t> reserved() const {
    if (id_ && *id_ != target_) return {target_, *id_};
    return {target_};
  }

  /// Quantities in order are common in a regression, but seldom start at 0 or 1.
  bool is_row_number(const ColumnSurvey& survey) const {
    const std::optional<double>& first = counters_[survey.column()];
    return survey.kind() == ColumnSurvey::Kind::Unstated && first &&
           (task == Task::Classification || *first == 0 || *first == 1);
  }

  void read_rows(TableInput& input) {
    for (bool has_more = true; has_more;) {
      run_or_skip<BadRow>(on_skip, [&] {
        has_more = input.next();
        if (has_more) rows_.append(input.row());
      });
    }
    const int64_t count = count_rows_above_summary(rows_, schema_);
    if (count < rows_.size()) {
      log_message(LogLevel::Warning, schema_.place(StoredRows::Cursor(rows_).at(count).line),
                  ": the table ends in sums or means from here, which are left out");
    }
    learn_notations(rows_, count, schema_);
    // The model could only give a date as a number.
    schema_.set_notation(target_, {.unit = schema_.notation(target_).unit});
    counters_ = find_counters(rows_, count);
    find_labelled_rows(count);
  }

  void find_labelled_rows(int64_t count) {
    StoredRows::Cursor cursor(rows_);
    int64_t words = 0;
    for (int64_t index = 0; index < count; ++index) {
      const std::string_view label = cursor.at(index).cells[target_];
      if (!schema_.is_missing(label)) words += Readings(Amount(label).number).is_number() ? -1 : 1;
    }
    for (int64_t index = 0; index < count; ++index) {
      run_or_skip<BadRow>(on_skip, [&] {
        const Row& row = cursor.at(index);
        const std::string_view label = row.cells[target_];
        if (schema_.is_missing(label) && (words <= 0 || !schema_.may_be_a_word(label)))
          refuse_missing_label(row);
        usable_.push_back(index);
      });
    }
  }

  [[noreturn]] void refuse_missing_label(const Row& row) const {
    throw BadRow(schema_.place(row, target_), ": the label is missing (",
                 text::excerpt(row.cells[target_]),
                 "); `.on_skip` leaves such rows out, and `.missing` says which cells are missing");
  }

  Task evident_task(int64_t outputs) const {
    std::set<double> values;
    int64_t words = 0;
    bool has_fraction = false;
    bool are_positions = outputs > 1;
    StoredRows::Cursor cursor(rows_);
    const bool has_unit = !schema_.notation(target_).unit.empty();
    for (const int64_t index : usable_) {
      const std::string_view cell = cursor.at(index).cells[target_];
      const Readings readings(has_unit ? Amount(cell).number : cell);
      const double number = readings.with_point.value_or(readings.with_comma.value_or(0));
      words += readings.is_number() ? 0 : 1;
      has_fraction |= number != std::floor(number);
      are_positions &= number >= 0 && number < static_cast<double>(outputs);
      if (readings.is_number() && values.size() <= kMostDoubtfulClasses) values.insert(number);
    }
    const int64_t numbers = size() - words;
    // A few words among quantities are mistakes, to be reported as such.
    if (words >= numbers) return Task::Classification;
    if (has_fraction || has_unit) return Task::Regression;
    const int64_t count = std::ssize(values);
    const bool do_repeat = count * 2 <= numbers;
    if (are_positions || (do_repeat && count <= kMostNumberedClasses)) return Task::Classification;
    const double first = *values.begin();
    if (outputs == 0 && do_repeat && count <= kMostDoubtfulClasses && (first == 0 || first == 1) &&
        *values.rbegin() == first + static_cast<double>(count - 1)) {
      throw FormatError(schema_.name(), ", column '", target_name(), "': its numbers ", first,
                        " to ", *values.rbegin(),
                        " could be classes or a quantity; say which with `.task`");
    }
    return Task::Regression;
  }

  void read_classes(std::optional<bool> keeps_case) {
    Vocabulary values(keeps_case);
    StoredRows::Cursor cursor(rows_);
    for (const int64_t index : usable_) {
      classes.push_back(values.add(cursor.at(index).cells[target_]));
      if (values.size() > kMostClasses) {
        throw Unsupported(schema_.name(), ", column '", target_name(),
                          "': it has more classes than the limit of ", kMostClasses);
      }
    }
    if (!values.first_doubt().empty()) {
      throw FormatError(schema_.name(), ", column '", target_name(), "': ", values.first_doubt(),
                        " could be one class or two; say which with `.keeps_case`");
    }
    if (!values.first_merger().empty()) {
      log_message(LogLevel::Warning, schema_.name(), ", column '", target_name(),
                  "': spellings such as ", values.first_merger(), " count as one class");
    }
    set_classes(values.values());
  }

  void read_targets() {
    StoredRows::Cursor cursor(rows_);
    for (const int64_t index : std::exchange(usable_, {})) {
      run_or_skip<BadRow>(on_skip, [&] {
        const Row& row = cursor.at(index);
        const std::optional<double> target = schema_.number(row, target_);
        if (!target) refuse_missing_label(row);
        targets_.push_back(*target);
        usable_.push_back(index);
      });
    }
  }

  std::vector<ColumnSurvey> plan_surveys(TableSchema& schema, const ColumnOptions& options) const {
    using Kind = ColumnSurvey::Kind;
    std::vector<std::optional<Kind>> kinds(schema.columns().size(), Kind::Unstated);
    for (const size_t column : reserved()) kinds[column].reset();
    const auto state = [&](const auto& names, std::string_view flag, std::optional<Kind> stated) {
      for (const std::string& column : names) {
        std::optional<Kind>& entry = kinds[schema.require(column, flag)];
        if (entry != Kind::Unstated && entry != stated) {
          throw InvalidArgument(flag, " names the column '", column, "', which has another use");
        }
        entry = stated;
      }
    };
    state(options.ignored, "`.ignored`", std::nullopt);
    state(options.categorical, "`.categorical`", Kind::Categorical);
    state(options.numeric, "`.numeric`", Kind::Numeric);
    std::vector<ColumnSurvey> surveys;
    for (size_t column = 0; column < kinds.size(); ++column) {
      if (const auto& stated = kinds[column]) surveys.emplace_back(schema, column, *stated);
    }
    return surveys;
  }

  void require_suits(const ComputationGraph& graph, const TablePreprocessing& table) const {
    if (std::ranges::count(table.columns, target_name(), &TableColumn::name) > 0) {
      throw InvalidArgument(name, ": the target '", target_name(),
                            "' is one of the model's inputs");
    }
    if (task == Task::Regression && count_outputs(graph) > 1) {
      throw InvalidArgument(name, ": the column '", target_name(),
                            "' is taken for a quantity, but ", "the model's output is ",
                            graph.outputs()[0].type,
                            "; set `.task` to classification, or use `.new_head`");
    }
  }

  void remove_bad_rows(std::vector<int64_t>& examples, RowEncoder& encoder) const {
    StoredRows::Cursor cursor(rows_);
    std::vector<double> features;
    std::erase_if(examples, [&](int64_t example) {
      features.clear();
      return !run_or_skip<BadRow>(on_skip,
                                  [&] { encoder.append(cursor.at(usable_[example]), features); });
    });
  }

  TableSchema schema_;
  size_t target_ = 0;
  std::optional<size_t> id_;
  StoredRows rows_;
  /// By column, as `find_counters` gives them.
  std::vector<std::optional<double>> counters_;
  /// For each example, its row and a regression's target.
  std::vector<int64_t> usable_;
  std::vector<double> targets_;
};

}  // namespace

std::shared_ptr<ExampleStore> open_table(const std::filesystem::path& path,
                                         const ExampleOptions& options,
                                         const ComputationGraph* graph) {
  return std::make_shared<TableExamples>(TableInput(path, options.table), options, graph);
}

}  // namespace weft::internal
