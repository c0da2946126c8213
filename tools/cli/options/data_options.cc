#include "tools/cli/options/data_options.h"

#include <algorithm>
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
  command.add_group(
      "Texts",
      {{"--text", "COLUMN", &text_.columns, "The column that holds the text; twice for pairs"},
       {"--max-tokens", "N", &text_.max_tokens,
        "The most in a text (default: what the model takes)"},
       {"--truncate", "", &text_.truncates, "Cut longer texts instead of refusing them"},
       {"--raw", "", &text_.raw, "Obey special tokens that the texts spell"}});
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
      .is_prepared = is_prepared_,
      .text = text_};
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
        "A folder with one subfolder per class, a table, an .npz, .npy or IDX file; for a language "
        "model, text or JSON lines",
        kRequired},
       {"--target", "NAME", &targets,
        "The column, or the array, that holds the labels; repeat it for more columns"},
       {"--labels", "FILE", &labels, "The labels of an .npy or IDX file"},
       {"--task", "[TARGET=]TASK", &tasks,
        "classification or regression (default: told from the labels)"}});
  reading.attach(command);
}

ExampleOptions ExampleFlags::options() {
  std::map<std::string, std::string> chosen = choices_by_target("--task", tasks);
  const auto task_of = [&](const std::string& target) {
    return choose<Task>(
        "--task", chosen[chosen.contains(target) ? target : ""],
        {{"classification", Task::Classification}, {"regression", Task::Regression}});
  };
  for (const auto& [target, task] : chosen) {
    if (!target.empty() && std::ranges::count(targets, target) == 0)
      throw UsageError("--task names '", target, "', which is no --target");
  }
  const InputOptions input = reading.options();
  ExampleOptions options = {.target = targets.empty() ? "" : targets[0],
                            .labels = labels,
                            .table = input.table,
                            .id_column = input.id_column,
                            .on_skip = input.on_skip,
                            .is_prepared = input.is_prepared,
                            .text = input.text};
  options.task = task_of(options.target);
  for (size_t i = 1; i < targets.size(); ++i)
    options.further_targets.push_back({targets[i], task_of(targets[i])});
  return options;
}

void ColumnFlags::attach(Command& command) {
  command.add_group(
      "Tables",
      {{"--ignore", "COLUMN", &options_.ignored,
        "Is no feature; may be repeated, as may the next three"},
       {"--categorical", "COLUMN", &options_.categorical, "Holds categories, even if numbers"},
       {"--numeric", "COLUMN", &options_.numeric, "Holds numbers"},
       {"--input", "[NAME=]COLUMN", &inputs_, "Feeds the input of that name, or of its own"}});
}

ColumnOptions ColumnFlags::options() const {
  ColumnOptions options = options_;
  for (const std::string& given : inputs_) {
    const size_t sign = given.find('=');
    if (sign == 0 || given.empty() || given.ends_with('='))
      throw UsageError("--input is COLUMN or NAME=COLUMN, not '", given, "'");
    options.inputs[given.substr(0, sign)].push_back(given.substr(sign + 1));
  }
  return options;
}

std::map<std::string, std::string> choices_by_target(std::string_view option,
                                                     const std::vector<std::string>& values) {
  std::map<std::string, std::string> choices;
  for (const std::string& value : values) {
    const size_t sign = value.rfind('=');
    const std::string target = sign == std::string::npos ? "" : value.substr(0, sign);
    if (!choices.emplace(target, value.substr(sign + 1)).second)
      throw UsageError(
          option, " is given twice",
          target.empty() ? "; write TARGET=... for one target alone" : " for '" + target + "'");
  }
  return choices;
}

}  // namespace weft::cli
