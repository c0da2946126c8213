// weft inspect: what a model takes, gives and is made of.
#include <iostream>
#include <memory>
#include <optional>

#include "tools/cli/messages.h"
#include "tools/cli/options/model_options.h"
#include "weft/tools/tasks/inspection.h"

namespace weft::cli {
namespace {

struct InspectFlags {
  ModelFlags model;
  bool json = false;
  bool dot = false;
};

void inspect(const InspectFlags& flags) {
  if (flags.json && flags.dot) throw UsageError("give --json or --dot, not both");
  const tasks::Shapes shapes = parse_shapes(flags.model.shapes);
  std::optional<ComputationGraph> graph;
  try {
    graph = flags.model.load();
  } catch (const Unsupported& refusal) {
    if (flags.dot || !tasks::is_onnx_file(flags.model.path)) throw;
    std::cout << tasks::inspect_blocked(flags.model.path, Unsupported(with_flags(refusal.what())),
                                        flags.json);
    return;
  }
  std::cout << (flags.dot    ? tasks::draw(*graph)
                : flags.json ? tasks::inspect_as_json(*graph, shapes)
                             : with_flags(tasks::inspect(*graph, shapes)));
}

}  // namespace

Command inspect_command() {
  const auto flags = std::make_shared<InspectFlags>();
  Command command = {.name = "inspect",
                     .summary = "Describe a model's inputs, outputs and vertices",
                     .example = "weft inspect resnet18.onnx --dot | dot -Tsvg > resnet18.svg",
                     .options = {flags->model.argument(),
                                 {"--json", "", &flags->json, "Print one JSON object"},
                                 {"--dot", "", &flags->dot, "Print a drawing for Graphviz"}},
                     .run = [flags] { inspect(*flags); }};
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
