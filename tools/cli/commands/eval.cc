// weft eval: how well a model does on labelled examples.
#include <iostream>
#include <memory>

#include "tools/cli/messages.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "tools/cli/signals.h"
#include "weft/core/text/wording.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/report.h"

namespace weft::cli {
namespace {

struct EvalFlags {
  ModelFlags model;
  ExampleFlags data;
  int64_t batch = 0;
  std::optional<int64_t> worst;
  std::string report;
  bool json = false;
  bool quiet = false;
  MetadataFlags metadata;
  ComputeSettings compute;
};

void evaluate(EvalFlags& flags) {
  tasks::MeasuringOptions options = {.data = flags.data.options(),
                                     .batch_size = flags.batch,
                                     .progress = !flags.quiet,
                                     .compile = flags.compute.options()};
  options.mistakes = flags.worst.value_or(options.mistakes);
  const tasks::Overrides overrides = flags.data.reading.added_to(flags.metadata.overrides());
  tasks::require_outputs({flags.report}, {flags.model.path, flags.data.path, flags.data.labels,
                                          flags.metadata.classes()});

  const ComputationGraph graph = with_overrides(flags.model.load({flags.data.path}), overrides);
  const tasks::Evaluation evaluation = tasks::evaluate(graph, flags.data.path, options);
  note_all(evaluation.notes);
  if (!flags.report.empty()) {
    const SignalScope signals = tidy_on_signals();
    tasks::save_report({.title = "Evaluation of " + flags.model.path,
                        .facts = {{"Data", flags.data.path},
                                  {"Parameters", text::grouped(graph.num_parameters())}},
                        .evaluation = evaluation},
                       flags.report);
  }
  std::cout << (flags.json ? to_json(evaluation) : to_string(evaluation));
  flags.data.reading.finish();
}

}  // namespace

Command eval_command() {
  const auto flags = std::make_shared<EvalFlags>();
  Command command = {.name = "eval",
                     .summary = "Measure a model on labelled examples",
                     .example = "weft eval pets.onnx --data photos/test --report pets.html",
                     .options = {flags->model.argument()},
                     .run = [flags] { evaluate(*flags); }};
  flags->data.attach(command);
  command.add_group(
      "Options",
      {{"--worst", "N", &flags->worst, "List this many mistakes (default: 10)"},
       {"--report", "FILE.html", &flags->report, "Also write a page with the confusion matrix"},
       {"--json", "", &flags->json, "Print one JSON object"},
       {"--batch", "N", &flags->batch, "Examples per call (default: 32, or 1024 rows of a table)"},
       {"-q,--quiet", "", &flags->quiet, "Show no progress"}});
  flags->compute.attach(command);
  flags->metadata.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
