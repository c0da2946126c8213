#include <algorithm>
#include <deque>
#include <numeric>

#include "weft/core/system/log.h"
#include "weft/core/text/escaping.h"
#include "weft/graph/targets.h"
#include "weft/serialization/data/batch_readers.h"
#include "weft/serialization/data/example_store.h"
#include "weft/serialization/data/tables/column_survey.h"
#include "weft/serialization/data/tables/row_encoder.h"
#include "weft/serialization/data/tables/stored_rows.h"
#include "weft/serialization/data/tables/table_input.h"
#include "weft/serialization/data/tables/target_column.h"
#include "weft/serialization/data/tables/whole_table.h"
#include "weft/serialization/data/text/text_files.h"
#include "weft/serialization/data/text/token_rows.h"

namespace weft::internal {
namespace {

/// Null if the model predicts no such column.
const TableTarget* find_target(const std::vector<TableTarget>& targets, const std::string& column) {
  const auto found = std::ranges::find(targets, column_key(column), [](const TableTarget& target) {
    return column_key(target.name);
  });
  return found == targets.end() ? nullptr : &*found;
}

class TableExamples final : public ExampleStore {
 public:
  TableExamples(TableInput input, const ExampleOptions& options, const ComputationGraph* graph)
      : schema_(input.schema()), text_(options.text) {
    kind = DataKind::Table;
    column_names = schema_.columns();
    on_skip = options.on_skip;
    const std::vector<TableTarget> trained =
        graph != nullptr ? targets_of(*graph) : std::vector<TableTarget>(1);
    const std::vector<TargetOptions> wanted = add_targets(options, trained);
    if (!options.id_column.empty()) id_ = schema_.require(options.id_column, "`.id_column`");
    if (is_read_as_text(schema_.name(), kind, graph, text_, options.is_prepared)) {
      kind = DataKind::Text;
      text_columns_ = find_text_columns(schema_, graph, text_, reserved());
      if (std::ranges::count(text_columns_, targets_[0].column()) > 0)
        throw InvalidArgument(schema_.name(), ": `.text` and `.target` name the same column");
    }
    if (graph != nullptr && graph->metadata().table)
      schema_.add_markers(graph->metadata().table->missing_markers);
    read_rows(input);
    keep_rows([](const TargetColumn& target, const Row& row) { return !target.is_missing(row); });
    for (size_t i = 0; TargetColumn& target : targets_) {
      const TableTarget* const known = find_target(trained, target.name());
      if (known != nullptr) schema_.set_notation(target.column(), {known->decimal, known->unit});
      const bool has_output = graph != nullptr && i < graph->outputs().size();
      target.task = wanted[i].task ? *wanted[i].task
                    : known != nullptr
                        ? (known->class_names.empty() ? Task::Regression : Task::Classification)
                        : target.evident_task(
                              has_output ? count_outputs(*graph, graph->outputs()[i].name) : 0);
      ++i;
    }
    keep_rows(&TargetColumn::is_labelled);
    for (TargetColumn& target : targets_) {
      // A model that names its classes settles which spellings are one.
      const TableTarget* const known =
          &target == &targets_[0] ? trained.data() : find_target(trained, target.name());
      target.read(known != nullptr && !known->class_names.empty() ? true : schema_.keeps_case());
    }
    static_cast<LabelSet&>(*this) = targets_[0];
  }

  int64_t size() const override { return std::ssize(usable_); }

  std::string id(int64_t example) const override {
    StoredRows::Cursor cursor(rows_);
    const Row& row = cursor.at(usable_[example]);
    return id_ ? std::string(row.cells[*id_]) : join_text(row.line);
  }

  std::string label_place(int64_t example) const override {
    return targets_[0].label_place(example);
  }

  Metadata fit(ExampleList examples, const ColumnOptions& options) const override {
    TableSchema schema = schema_;
    std::vector<ColumnSurvey> surveys =
        kind == DataKind::Text ? std::vector<ColumnSurvey>() : plan_surveys(schema, options);
    StoredRows::Cursor cursor(rows_);
    for (const int64_t example : examples) {
      const Row& row = cursor.at(usable_[example]);
      for (ColumnSurvey& survey : surveys) survey.add(row);
    }
    for (ColumnSurvey& survey : surveys) {
      if (!survey.needs_all_values()) continue;
      for (const int64_t example : examples) survey.add_value(cursor.at(usable_[example]));
    }
    Metadata metadata;
    TablePreprocessing& table =
        metadata.table.emplace(TablePreprocessing{.missing = options.missing,
                                                  .unknown_category = options.unknown_category,
                                                  .missing_markers = schema_.markers()});
    set_first_target(metadata, targets_[0].fit(examples));
    for (size_t i = 1; i < targets_.size(); ++i)
      table.further_targets.push_back(targets_[i].fit(examples));
    if (kind == DataKind::Text) {
      metadata.text.emplace();
      for (const size_t column : text_columns_)
        metadata.text->columns.push_back(schema_.columns()[column]);
      return metadata;
    }
    const std::vector<std::string> inputs = assign_inputs(options);
    std::optional<std::string> counter;
    for (const ColumnSurvey& survey : surveys) {
      const std::string& input = inputs[survey.column()];
      const bool is_alone = !input.empty() && options.inputs.at(input).size() == 1;
      if (auto column = survey.conclude(on_skip != nullptr, is_alone ? 0 : options.most_one_hot)) {
        schema.require(column->name, "the model");  // Two of one name could not be told apart.
        if (is_row_number(survey)) counter = column->name;
        column->input = input;
        if (is_alone && column->is_indexed)
          column->marks_missing = false;  // The index 0 says that.
        table.columns.push_back(std::move(*column));
      }
    }
    if (counter && table.columns.size() > 1) {
      throw FormatError(name, ", column '", *counter,
                        "': it counts the rows, so a model would learn their order; give it to "
                        "`.ignored`, or to `.numeric` if it is a quantity");
    }
    if (table.columns.empty()) throw FormatError(name, ": no column is left to learn from");
    return metadata;
  }

  NamedType input_type(const Metadata&) const override {
    return {"features",
            {.sizes = {"batch", std::ssize(schema_.columns()) - std::ssize(reserved())}}};
  }

  Feed feed(const ComputationGraph& graph, ExampleList examples,
            const Augmentation&) const override {
    Feed feed = {.examples = {examples.begin(), examples.end()},
                 .is_in_memory = rows_.is_in_memory()};
    std::vector<std::function<NamedTensors(ExampleList)>> labellers;
    for (const TargetColumn& target : targets_) {
      const TableTarget stored = suiting_target(graph, target);
      if (target.task == Task::Regression) {
        labellers.emplace_back([&target, stored](ExampleList batch) {
          return NamedTensors{{stored.output, target.scaled(batch, stored)}};
        });
        continue;
      }
      const ClassLabels labels(target, graph, stored.output);
      feed.examples = labels.known(feed.examples);
      labellers.emplace_back(std::bind_front(&ClassLabels::of, labels));
    }
    const InputsOf inputs_of =
        kind == DataKind::Text ? text_inputs(graph, feed) : feature_inputs(graph, feed);
    feed.read = [inputs_of, labellers](ExampleList rows, const Random&) {
      Batch batch(inputs_of(rows));
      for (const auto& labeller : labellers) {
        for (const auto& [output, labels] : labeller(rows)) batch.labels.set(output, labels);
      }
      return batch;
    };
    return feed;
  }

 private:
  using InputsOf = std::function<NamedTensors(ExampleList)>;

  // These two also take the bad rows out of the feed.

  InputsOf feature_inputs(const ComputationGraph& graph, Feed& feed) const {
    const auto schema = std::make_shared<TableSchema>(schema_);
    const auto encoder =
        std::make_shared<RowEncoder>(graph, *schema, reserved(), RowEncoder::Use::Examples);
    remove_bad_rows(feed.examples, *encoder);
    return [this, schema, encoder](ExampleList rows) {
      StoredRows::Cursor cursor(rows_);
      std::vector<double> features;
      for (const int64_t example : rows) encoder->append(cursor.at(usable_[example]), features);
      return encoder->to_inputs(features);
    };
  }

  InputsOf text_inputs(const ComputationGraph& graph, Feed& feed) const {
    const auto texts = std::make_shared<EncodedExamples>(graph, text_, size());
    StoredRows::Cursor cursor(rows_);
    std::erase_if(feed.examples, [&](int64_t example) {
      const Row& row = cursor.at(usable_[example]);
      TextRecord record = {.place = schema_.place(row.line)};
      for (const size_t column : text_columns_) record.texts.emplace_back(row.cells[column]);
      return !run_or_skip<BadRow>(on_skip, [&] { texts->add(example, record); });
    });
    texts->finish();
    feed.length = std::bind_front(&EncodedExamples::length, texts);
    return std::bind_front(&EncodedExamples::inputs, texts);
  }

  /// Those of the options, or else of the model. Returns what was asked for.
  std::vector<TargetOptions> add_targets(const ExampleOptions& options,
                                         const std::vector<TableTarget>& trained) {
    const bool is_given = !options.target.empty();
    std::vector<TargetOptions> wanted = {
        {is_given ? options.target : trained[0].name, options.task}};
    if (wanted[0].name.empty())
      throw InvalidArgument(schema_.name(), ": name the column to predict with `.target`; ",
                            schema_.describe_columns());
    if (const TableTarget* const known = find_target(trained, wanted[0].name);
        known != nullptr && known != trained.data())
      throw InvalidArgument(schema_.name(), ": the first `.target` must be the model's first, '",
                            trained[0].name, "'");
    wanted.insert(wanted.end(), options.further_targets.begin(), options.further_targets.end());
    for (size_t i = 1; !is_given && options.further_targets.empty() && i < trained.size(); ++i)
      wanted.push_back({trained[i].name});
    for (const TargetOptions& each : wanted) {
      const size_t column =
          schema_.require(each.name, is_given ? "`.target`" : "the model's target");
      if (std::ranges::count(targets_, column, &TargetColumn::column) > 0)
        throw InvalidArgument(schema_.name(), ": `.target` names the column '", each.name,
                              "' twice");
      targets_.emplace_back(schema_, rows_, usable_, column).on_skip = on_skip;
    }
    return wanted;
  }

  std::vector<size_t> reserved() const {
    std::vector<size_t> columns(targets_.size());
    std::ranges::transform(targets_, columns.begin(), &TargetColumn::column);
    if (id_ && std::ranges::count(columns, *id_) == 0) columns.push_back(*id_);
    return columns;
  }

  /// Quantities in order are common in a regression, but seldom start at 0 or 1.
  bool is_row_number(const ColumnSurvey& survey) const {
    const std::optional<double>& first = counters_[survey.column()];
    return !survey.is_asked_for() && first &&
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
    counters_ = find_counters(rows_, count);
    for (TargetColumn& target : targets_) target.survey(count);
    usable_.resize(count);
    std::iota(usable_.begin(), usable_.end(), 0);
  }

  /// Skips or refuses the rows that have no label at all.
  template <typename Test>
  void keep_rows(const Test& has_label) {
    StoredRows::Cursor cursor(rows_);
    std::erase_if(usable_, [&](int64_t index) {
      return !run_or_skip<BadRow>(on_skip, [&] {
        const Row& row = cursor.at(index);
        if (std::ranges::count_if(targets_, [&](TargetColumn& target) {
              return std::invoke(has_label, target, row);
            }) > 0)
          return;
        const size_t column = targets_[0].column();
        throw BadRow(
            schema_.place(row, column), ": the label is missing (",
            text::excerpt(row.cells[column]),
            "); `.on_skip` leaves such rows out, and `.missing` says which cells are missing");
      });
    });
  }

  /// By column, the input that the options give it, if any.
  std::vector<std::string> assign_inputs(const ColumnOptions& options) const {
    std::vector<std::string> inputs(schema_.columns().size());
    std::vector<size_t> taken = reserved();
    for (const std::string& column : options.ignored)
      taken.push_back(schema_.require(column, "`.ignored`"));
    for (const auto& [input, columns] : options.inputs) {
      for (const std::string& column : columns) {
        const size_t position = schema_.require(column, "`.inputs`");
        if (std::ranges::count(taken, position) > 0 || !inputs[position].empty())
          throw InvalidArgument("`.inputs` names the column '", column, "', which has another use");
        inputs[position] = input;
      }
    }
    return inputs;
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
    const std::vector<std::string> inputs = assign_inputs(options);
    std::vector<ColumnSurvey> surveys;
    for (size_t column = 0; column < kinds.size(); ++column) {
      if (const auto& stated = kinds[column])
        surveys.emplace_back(schema, column, *stated,
                             stated != Kind::Unstated || !inputs[column].empty());
    }
    return surveys;
  }

  /// What the model stores about the output that is to predict this column.
  TableTarget suiting_target(const ComputationGraph& graph, const TargetColumn& target) const {
    const std::optional<TablePreprocessing>& table = graph.metadata().table;
    if (table && std::ranges::count(table->columns, target.name(), &TableColumn::name) > 0)
      throw InvalidArgument(name, ": the target '", target.name(),
                            "' is one of the model's inputs");
    const std::vector<TableTarget> trained = targets_of(graph);
    const TableTarget* const stored =
        &target == &targets_[0] ? trained.data() : find_target(trained, target.name());
    if (stored == nullptr) {
      throw InvalidArgument(name, ": no output of the model predicts the column '", target.name(),
                            "'; make another model with `make_network()`");
    }
    if (count_outputs(graph, stored->output) > 1 && target.task == Task::Regression) {
      throw InvalidArgument(
          name, ": the column '", target.name(),
          "' is taken for a quantity, but the model's output is ",
          std::ranges::find(graph.outputs(), stored->output, &NamedType::name)->type,
          "; set `.task` to classification, or use `.new_head`");
    }
    return *stored;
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
  TextOptions text_;
  std::vector<size_t> text_columns_;
  std::optional<size_t> id_;
  StoredRows rows_;
  /// By column, as `find_counters` gives them.
  std::vector<std::optional<double>> counters_;
  /// For each example, its row.
  std::vector<int64_t> usable_;
  std::deque<TargetColumn> targets_;
};

}  // namespace

std::shared_ptr<ExampleStore> open_table(const std::filesystem::path& path,
                                         const ExampleOptions& options,
                                         const ComputationGraph* graph) {
  return std::make_shared<TableExamples>(TableInput(path, options.table), options, graph);
}

}  // namespace weft::internal
