// weft inspect: what a model takes, gives and is made of.
#include <iostream>
#include <memory>

#include "tools/cli/options/model_options.h"
#include "weft/serialization/model_file.h"
#include "weft/tools/tasks/inspection.h"

namespace weft::cli {
namespace {

struct InspectFlags {
  std::string model;
  bool json = false;
  bool dot = false;
  std::vector<std::string> shapes;
};

void inspect(const InspectFlags& flags) {
  if (flags.json && flags.dot) throw UsageError("give --json or --dot, not both");
  const tasks::Shapes shapes = parse_shapes(flags.shapes);
  const ComputationGraph graph = load(flags.model);
  if (flags.dot) {
    std::cout << tasks::draw(graph);
  } else {
    std::cout << (flags.json ? tasks::inspect_as_json(graph, shapes)
                             : tasks::inspect(graph, shapes));
  }
}

}  // namespace

Command inspect_command() {
  const auto flags = std::make_shared<InspectFlags>();
  return {.name = "inspect",
          .summary = "Describe a model's inputs, outputs and vertices",
          .example = "weft inspect resnet18.onnx --dot | dot -Tsvg > resnet18.svg",
          .options = {model_argument(&flags->model),
                      {"--json", "", &flags->json, "Print one JSON object"},
                      {"--dot", "", &flags->dot, "Print a drawing for Graphviz"},
                      {"--shape", "NAME=1,3,224,224", &flags->shapes,
                       "An input's sizes, for counting operations"}},
          .run = [flags] { inspect(*flags); }};
}

}  // namespace weft::cli
