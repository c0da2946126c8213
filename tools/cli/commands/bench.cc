// weft bench: times a model's inference or training step on made-up data.
#include <iostream>
#include <memory>

#include "tools/cli/messages.h"
#include "tools/cli/options/model_options.h"
#include "weft/tools/tasks/benchmark.h"

namespace weft::cli {
namespace {

struct BenchFlags {
  ModelFlags model;
  tasks::BenchmarkOptions options;
  bool json = false;
  ComputeSettings compute;
};

void bench(BenchFlags& flags) {
  flags.options.shapes = parse_shapes(flags.model.shapes);
  flags.options.ignore_training_mode = flags.model.ignore_training_mode;
  flags.options.compile = flags.compute.options();
  const tasks::Timing timing = tasks::benchmark(flags.model.path, flags.options);
  note_all(timing.notes);
  std::cout << (flags.json ? to_json(timing) : to_string(timing));
}

}  // namespace

Command bench_command() {
  const auto flags = std::make_shared<BenchFlags>();
  Command command = {
      .name = "bench",
      .summary = "Time a model on made-up inputs",
      .example = "weft bench resnet18.onnx --shape image=8,3,224,224 --profile",
      .options = {flags->model.argument(),

                  {"--train", "", &flags->options.train,
                   "Time training steps: cross-entropy and AdamW on every weight"},
                  {"--seconds", "S", &flags->options.seconds, "How long to measure (default: 2)"},
                  {"--profile", "", &flags->options.profile,
                   "Add the time of each vertex and kernel"},
                  {"--json", "", &flags->json, "Print one JSON object"}},
      .run = [flags] { bench(*flags); }};
  flags->compute.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
