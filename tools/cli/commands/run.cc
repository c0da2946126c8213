// weft run: a model's results for pictures, tables and arrays.
#include <iostream>
#include <memory>

#include "tools/cli/messages.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/signals.h"
#include "weft/core/text/wording.h"
#include "weft/tools/tasks/comparison.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/prediction.h"

namespace weft::cli {
namespace {

struct RunFlags {
  ModelFlags model;
  std::vector<std::string> inputs;
  std::string file;
  std::string format;
  tasks::PredictionOptions options;
  int64_t batch = 0;
  std::string expect;
  tasks::Tolerance tolerance;
  bool quiet = false;
  ReadingFlags reading;
  MetadataFlags metadata;
  ComputeSettings compute;
};

/// Empty if the results are only compared.
std::optional<tasks::ResultFormat> choose_format(const RunFlags& flags) {
  using enum tasks::ResultFormat;
  const auto named = choose<tasks::ResultFormat>(
      "--format", flags.format,
      {{"table", Table}, {"csv", Csv}, {"tsv", Tsv}, {"jsonl", JsonLines}});
  if (named) return named;
  if (flags.file.empty()) return flags.expect.empty() ? std::optional(Table) : std::nullopt;
  if (const auto implied = tasks::result_format(flags.file)) return implied;
  throw UsageError("-o takes a name that ends in .csv, .tsv, .jsonl, .npy or .npz, not '",
                   flags.file, "'; or give --format");
}

tasks::Predictions predict(const ComputationGraph& graph, const RunFlags& flags,
                           std::optional<tasks::ResultFormat> format) {
  const tasks::Paths inputs(flags.inputs.begin(), flags.inputs.end());
  if (!format) return tasks::predict(graph, inputs, flags.options);
  if (flags.file.empty())
    return write_predictions(graph, inputs, std::cout, *format, flags.options);
  const SignalScope signals = tidy_on_signals();
  return save_predictions(graph, inputs, flags.file, flags.options, format);
}

void run(RunFlags& flags) {
  if (flags.file == "-" || flags.file == "/dev/stdout") flags.file.clear();
  const std::optional<tasks::ResultFormat> format = choose_format(flags);
  if ((flags.tolerance.absolute || flags.tolerance.relative) && flags.expect.empty()) {
    throw UsageError("--atol and --rtol go with --expect");
  }
  tasks::require_outputs({flags.file}, {flags.model.path, flags.expect, flags.metadata.classes()});
  tasks::PredictionOptions& options = flags.options;
  options.input = flags.reading.options();
  options.input.batch_size = flags.batch;
  options.progress = !flags.quiet;
  options.compile = flags.compute.options();
  const tasks::Overrides overrides = flags.reading.added_to(flags.metadata.overrides());

  const ComputationGraph graph =
      with_overrides(flags.model.load({flags.inputs.begin(), flags.inputs.end()}), overrides);
  tasks::Reference reference;
  if (!flags.expect.empty()) {
    reference = tasks::read_reference(graph, flags.expect, options.outputs);
    note_all(reference.notes);
    options.outputs = reference.outputs;
    options.keep_results = true;
    if (!format && options.top == 0) options.values_only = true;
  }
  const tasks::Predictions predictions = predict(graph, flags, format);
  note_all(predictions.notes);
  if (!flags.expect.empty()) {
    const tasks::Comparison comparison =
        compare(predictions.outputs, reference.arrays, flags.tolerance);
    std::cout << comparison.table;
    if (const int64_t count = std::ssize(comparison.differing); count > 0) {
      throw InvalidArgument(text::counted(count, "output differs", "outputs differ"), " from ",
                            flags.expect);
    }
  }
  if (predictions.unanswered > 0) {
    throw InvalidArgument(
        text::counted(predictions.unanswered, "row has", "rows have"), " no prediction",
        graph.metadata().text ? "" : "; with --unknown fill or --missing fill, weft would guess");
  }
  flags.reading.finish();
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  Command command = {
      .name = "run",
      .summary = "Run a model on pictures, tables, texts or arrays",
      .example = "weft run pets.onnx photos -o predictions.csv",
      .options = {flags->model.argument(),
                  {"INPUT", "", &flags->inputs,
                   "Pictures or folders of them; tables or lines of text, or - for stdin; .npy, or "
                   ".npz files of "
                   "arrays by input name"},
                  {"-o", "FILE", &flags->file,
                   "Write a .csv, .tsv, .jsonl, .npy or .npz file instead of printing"},
                  {"--format", "table|csv|tsv|jsonl", &flags->format,
                   "Default: by the name of FILE, or a table"},
                  {"--output", "NAME", &flags->options.outputs,
                   "Compute this output or inner tensor; may be repeated"},
                  {"--top", "K", &flags->options.top,
                   "Give the K best classes (default: 3 in a table, else 1)"},
                  {"--values", "", &flags->options.values_only,
                   "Give the outputs' numbers, not classes"},
                  {"--batch", "N", &flags->batch,
                   "Rows per call (default: 32 pictures, 1024 rows, or a whole array)"},
                  {"-q,--quiet", "", &flags->quiet, "Show no progress"}},
      .run = [flags] { run(*flags); }};
  flags->compute.attach(command);
  command.add_group(
      "Comparing", {{"--expect", "FILE", &flags->expect,
                     "Compare with an .npz of arrays by name; the exit status is 1 if they differ"},
                    {"--atol", "X", &flags->tolerance.absolute,
                     "Allow this difference (default: 1e-4 of the largest value)"},
                    {"--rtol", "X", &flags->tolerance.relative, "Allow this share of each value"}});
  flags->reading.attach(command);
  flags->metadata.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
