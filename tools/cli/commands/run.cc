// weft run: a model's results for pictures, tables and arrays.
#include <algorithm>
#include <iostream>
#include <memory>

#include <unistd.h>

#include "tools/cli/models/batching.h"
#include "tools/cli/models/structure.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/output/files.h"
#include "tools/cli/output/progress.h"
#include "tools/cli/output/text.h"
#include "tools/cli/results/comparison.h"
#include "tools/cli/results/presentation.h"
#include "weft/graph/names.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/io/file_kind.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

constexpr int64_t kReadableTop = 3;

struct Settings {
  std::string model;
  std::vector<std::string> inputs;
  std::string file;
  std::string format;
  std::vector<std::string> outputs;
  int64_t top = 0;
  bool values = false;
  int64_t batch = 0;
  std::string expect;
  Tolerance tolerance;
  bool quiet = false;
  ReadingFlags reading;
  MetadataFlags metadata;
  ComputeSettings compute;
};

/// Empty if the results are only compared.
std::string choose_format(const Settings& settings) {
  require_choice("--format", settings.format, {"table", "csv", "tsv", "jsonl"});
  if (!settings.format.empty()) return settings.format;
  if (settings.file.empty()) return settings.expect.empty() ? "table" : "";
  const std::string extension = extension_of(settings.file);
  for (const char* known : {".csv", ".tsv", ".jsonl", ".npy", ".npz"}) {
    if (extension == known) return known + 1;
  }
  throw UsageError("-o takes a name that ends in .csv, .tsv, .jsonl, .npy or .npz, not '",
                   settings.file, "'; or give --format");
}

void check_usage(const Settings& settings) {
  if (settings.top > 0 && settings.values) throw UsageError("give --top or --values, not both");
  if ((settings.tolerance.absolute || settings.tolerance.relative) && settings.expect.empty()) {
    throw UsageError("--atol and --rtol go with --expect");
  }
  if (settings.file.empty()) return;
  std::vector<std::string> read = settings.inputs;
  read.insert(read.end(), {settings.model, settings.expect});
  require_output(settings.file, read);
}

/// The reference's arrays by the names of tensors. Those that `outputs` lacks are added to it.
NamedTensors read_reference(const Settings& settings, const ComputationGraph& graph,
                            std::vector<std::string>& outputs) {
  const std::string& path = settings.expect;
  const NamedTensors arrays = internal::file_kind(path) == internal::FileKind::Npy
                                  ? NamedTensors{{"arr_0", load_npy(path)}}
                                  : load_npz(path);
  const auto tensors = tensors_of(graph);
  if (arrays.size() == 1 && outputs.size() == 1 && arrays.begin()->name == "arr_0") {
    return {{outputs[0], arrays.begin()->tensor}};
  }
  NamedTensors expected;
  for (const auto& [name, tensor] : arrays) {
    const bool is_output = std::ranges::count(outputs, name) > 0;
    if (!is_output && !settings.outputs.empty()) continue;
    if (!tensors.contains(name)) {
      throw InvalidArgument(path, ": the model has no tensor '", name, "'; its outputs are ",
                            describe_all(graph.outputs()));
    }
    if (!is_output) outputs.push_back(name);
    expected.set(name, tensor);
  }
  for (const std::string& name : outputs) {
    if (expected.find(name) != nullptr) continue;
    const std::string lack = join_text(path, ": it has no array '", name, "'");
    if (expected.empty() || !settings.outputs.empty()) throw InvalidArgument(lack);
    note(lack + ", so that output is not compared");
  }
  return expected;
}

/// One pass over the inputs.
class Run {
 public:
  Run(Settings& settings, const ComputationGraph& graph, const std::vector<std::string>& outputs)
      : settings_(settings),
        graph_(graph),
        cut_(outputs == internal::names_of(graph.outputs()) ? graph : graph.with_outputs(outputs)),
        model_(cut_),
        options_(settings.reading.options()) {
    options_.batch_size = settings.batch;
    if (!settings.inputs.empty()) {
      reader_.emplace(
          cut_, std::vector<std::filesystem::path>(settings.inputs.begin(), settings.inputs.end()),
          options_);
    } else if (!cut_.inputs().empty()) {
      throw UsageError("INPUT is required, since the model takes ", describe_all(cut_.inputs()));
    }
  }

  Presentation presentation(int64_t default_top) const {
    return present(graph_, cut_.outputs(),
                   {.kind = kind(),
                    .has_several_inputs = settings_.inputs.size() > 1,
                    .id_column = options_.id_column,
                    .top = settings_.top,
                    .default_top = default_top,
                    .values_only = settings_.values});
  }

  void write_to(const std::vector<ResultWriter*>& writers) {
    const bool shares_terminal = settings_.file.empty() && ::isatty(STDOUT_FILENO) != 0;
    RowProgress progress(!settings_.quiet, reader_ ? reader_->size().value_or(0) : 0);
    const auto write = [&](const Results& results) {
      if (shares_terminal) progress.clear();
      for (ResultWriter* writer : writers) writer->add(results);
      if (!std::cout.flush()) throw IoError("cannot write the results to stdout");
    };
    bool has_results = false;
    while (std::optional<InputBatch> batch = next_batch(has_results)) {
      const int64_t rows = std::ssize(batch->ids);
      write(compute(std::move(*batch)));
      progress.advance(rows);
      has_results = true;
    }
    if (!has_results) {
      settings_.reading.finish();  // Nothing but bad inputs is a failed run.
      write(no_rows());
    }
    progress.clear();
    for (ResultWriter* writer : writers) writer->finish();
  }

 private:
  DataKind kind() const { return reader_ ? reader_->kind() : DataKind::Arrays; }

  std::optional<InputBatch> next_batch(bool has_results) {
    if (reader_) return reader_->next();
    return has_results ? std::nullopt : std::optional(InputBatch{});
  }

  Results compute(InputBatch batch) {
    const bool is_one_call =
        kind() == DataKind::Arrays && settings_.batch == 0 && settings_.inputs.size() <= 1;
    const auto place = [&] {
      if (is_one_call || batch.ids.empty()) {
        return settings_.inputs.empty() ? settings_.model : list_of(settings_.inputs, 3);
      }
      return join_text("the batch that starts at ", id_title(kind(), options_.id_column), ' ',
                       batch.ids[0]);
    };
    return with_context(place, [&] {
      Results results = {model_.run(batch.inputs, !is_one_call).outputs};
      const int64_t rows = std::ssize(batch.ids);
      const bool follows_rows =
          common_rows(batch.inputs) == rows && common_rows(results.outputs) == rows;
      if (is_one_call && !follows_rows) return results;
      require_rows(results.outputs, rows);
      const std::string& first = graph_.outputs()[0].name;
      if (const Tensor* values = results.outputs.find(first); values && kind() == DataKind::Table) {
        results.outputs.set(first,
                            in_target_units(*values, graph_.metadata()).cast(values->dtype()));
      }
      results.ids = std::move(batch.ids);
      return results;
    });
  }

  Results no_rows() const {
    Results results = {.ids = std::vector<std::string>()};
    for (const auto& [name, type] : cut_.outputs()) {
      AxisVector sizes = {0};
      for (int axis = 1; axis < type.rank(); ++axis) {
        sizes.push_back(type[axis].is_number() ? type[axis].number() : 0);
      }
      results.outputs.set(name, Tensor::zeros(type.dtype, Shape(sizes)));
    }
    return results;
  }

  Settings& settings_;
  const ComputationGraph& graph_;
  /// With the outputs that are asked for.
  ComputationGraph cut_;
  AnyBatchModel model_;
  InputOptions options_;
  std::optional<InputReader> reader_;
};

std::unique_ptr<ResultWriter> make_writer(const std::string& format, std::ostream& out,
                                          const Presentation& presentation) {
  if (format == "table") return readable_writer(out, presentation);
  if (format == "jsonl") return json_lines_writer(out, presentation);
  if (format == "npy") return npy_writer(out);
  return csv_writer(out, presentation, format == "tsv" ? '\t' : ',');
}

void run(Settings& settings) {
  if (settings.file == "-" || settings.file == "/dev/stdout") settings.file.clear();
  const std::string format = choose_format(settings);
  check_usage(settings);
  ComputationGraph graph = load(settings.model);
  settings.metadata.apply(graph);
  settings.reading.apply(graph);
  std::vector<std::string> outputs =
      settings.outputs.empty() ? internal::names_of(graph.outputs()) : settings.outputs;
  const NamedTensors expected =
      settings.expect.empty() ? NamedTensors() : read_reference(settings, graph, outputs);
  if (format == "npy" && outputs.size() != 1) {
    throw UsageError("an .npy file holds one array, but there are ", outputs.size(),
                     " outputs; write an .npz file, or pick one with --output");
  }

  Run run(settings, graph, outputs);
  ResultCollector collector;
  const auto stream_to = [&](std::ostream& out) {
    const Presentation presentation = run.presentation(format == "table" ? kReadableTop : 1);
    const std::unique_ptr<ResultWriter> writer = make_writer(format, out, presentation);
    std::vector<ResultWriter*> writers = {writer.get()};
    if (!expected.empty()) writers.push_back(&collector);
    run.write_to(writers);
  };
  if (format.empty() || format == "npz") {
    run.write_to({&collector});
    if (!format.empty()) save_npz(collector.outputs(), settings.file);
  } else if (settings.file.empty()) {
    stream_to(std::cout);
  } else {
    write_file(settings.file, stream_to);
  }

  if (!expected.empty()) {
    if (const int64_t count = compare(collector.outputs(), expected, settings.tolerance);
        count > 0) {
      throw InvalidArgument(counted(count, "output differs", "outputs differ"), " from ",
                            settings.expect);
    }
  }
  settings.reading.finish();
}

}  // namespace

Command run_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "run",
      .summary = "Run a model on pictures, tables or arrays",
      .example = "weft run pets.onnx photos -o predictions.csv",
      .options = {model_argument(&settings->model),
                  {"INPUT", "", &settings->inputs,
                   "Pictures or folders of them; tables, or - for stdin; .npy, or .npz files of "
                   "arrays by input name"},
                  {"-o", "FILE", &settings->file,
                   "Write a .csv, .tsv, .jsonl, .npy or .npz file instead of printing"},
                  {"--format", "table|csv|tsv|jsonl", &settings->format,
                   "Default: by the name of FILE, or a table"},
                  {"--output", "NAME", &settings->outputs,
                   "Compute this output or inner tensor; may be repeated"},
                  {"--top", "K", &settings->top,
                   "Give the K best classes (default: 3 in a table, else 1)"},
                  {"--values", "", &settings->values, "Give the outputs' numbers, not classes"},
                  {"--batch", "N", &settings->batch,
                   "Rows per call (default: 32 pictures, 1024 rows, or a whole array)"},
                  {"-q,--quiet", "", &settings->quiet, "Show no progress"}},
      .run = [settings] { run(*settings); }};
  settings->compute.attach(command);
  command.add_group(
      "Comparing",
      {{"--expect", "FILE", &settings->expect,
        "Compare with an .npz of arrays by name; the exit status is 1 if they differ"},
       {"--atol", "X", &settings->tolerance.absolute,
        "Allow this difference (default: 1e-4 of the largest value)"},
       {"--rtol", "X", &settings->tolerance.relative, "Allow this share of each value"}});
  settings->reading.attach(command);
  settings->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
