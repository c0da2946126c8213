#include "tools/cli/options/data_options.h"

#include <memory>
#include <set>

#include "tools/cli/messages.h"
#include "weft/core/text/wording.h"

namespace weft::cli {
namespace {

char parse_separator(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() > 1) throw UsageError("--separator is one character or tab, not '", text, "'");
  return text.empty() ? '\0' : text[0];
}

std::optional<TablePreprocessing::Gap> parse_gap(std::string_view option, const std::string& text) {
  using enum TablePreprocessing::Gap;
  return choose<TablePreprocessing::Gap>(option, text, {{"fill", Fill}, {"refuse", Refuse}});
}

}  // namespace

void ReadingFlags::attach(Command& command) {
  command.options.push_back({"--keep-going", "", &keep_going_,
                             "Leave out bad files and rows; the exit status is still 1"});
  command.add_group(
      "Tables",
      {{"--id", "COLUMN", &id_, "The column that names each row"},
       {"--sheet", "NAME|N", &sheet_, "Of a workbook (default: the one that holds a table)"},
       {"--separator", "CHAR|tab", &separator_, "Between cells (default: told from the file)"},
       {"--decimal", ".|,", &decimal_, "The decimal mark (default: likewise)"},
       {"--encoding", "NAME", &encoding_, "Such as windows-1251 (default: likewise)"},
       {"--header-line", "N", &header_line_, "The line with the columns' names, or 0 for none"},
       {"--na", "TEXT", &missing_spellings_, "A cell that means missing; may be repeated"},
       {"--case", "keep|ignore", &case_, "Whether \"a\" and \"A\" are two classes or categories"},
       {"--prepared", "", &is_prepared_, "The data is scaled already, where weft cannot do it"},
       {"--missing", "fill|refuse", &missing_, "For a missing cell (default: as the model says)"},
       {"--unknown", "fill|refuse", &unknown_, "For a category that the model has not seen"}});
}

InputOptions ReadingFlags::options() {
  require_choice("--decimal", decimal_, {".", ","});
  InputOptions options = {
      .table = {.separator = parse_separator(separator_),
                .decimal = decimal_.empty() ? '\0' : decimal_[0],
                .encoding = encoding_,
                .header_line = header_line_,
                .sheet = sheet_,
                .keeps_case = choose<bool>("--case", case_, {{"keep", true}, {"ignore", false}})},
      .id_column = id_,
      .is_prepared = is_prepared_};
  if (!missing_spellings_.empty()) options.table.missing = missing_spellings_;
  if (keep_going_) {
    options.on_skip = [this, seen = std::make_shared<std::set<std::string>>()](const Error& error) {
      constexpr size_t kMostRemembered = 10'000;
      // Training may go through the same rows more than once.
      if (seen->contains(error.what())) return;
      if (seen->size() < kMostRemembered) seen->insert(error.what());
      ++skipped_;
      note(join_text("skipped ", error.what()));
    };
  }
  return options;
}

tasks::Overrides ReadingFlags::added_to(tasks::Overrides overrides) const {
  overrides.missing = parse_gap("--missing", missing_);
  overrides.unknown_category = parse_gap("--unknown", unknown_);
  return overrides;
}

void ReadingFlags::finish() const {
  if (skipped_ == 0) return;
  throw InvalidArgument(text::counted(skipped_, "bad input was", "bad inputs were"), " left out");
}

void ExampleFlags::attach(Command& command) {
  command.options.insert(
      command.options.end(),
      {{"--data", "DATA", &path,
        "A folder with one subfolder per class, a table, an .npz, .npy or IDX file", kRequired},
       {"--target", "NAME", &target, "The column, or the array, that holds the labels"},
       {"--labels", "FILE", &labels, "The labels of an .npy or IDX file"},
       {"--task", "classification|regression", &task, "Default: told from the labels"}});
  reading.attach(command);
}

ExampleOptions ExampleFlags::options() {
  require_choice("--task", task, {"classification", "regression"});
  const InputOptions input = reading.options();
  ExampleOptions options = {.target = target,
                            .labels = labels,
                            .table = input.table,
                            .id_column = input.id_column,
                            .on_skip = input.on_skip,
                            .is_prepared = input.is_prepared};
  if (!task.empty()) options.task = task == "regression" ? Task::Regression : Task::Classification;
  return options;
}

void attach_column_flags(Command& command, ColumnOptions& columns) {
  command.add_group("Tables", {{"--ignore", "COLUMN", &columns.ignored,
                                "Is no feature; may be repeated, as may the next two"},
                               {"--categorical", "COLUMN", &columns.categorical,
                                "Holds categories, even if numbers"},
                               {"--numeric", "COLUMN", &columns.numeric, "Holds numbers"}});
}

}  // namespace weft::cli
