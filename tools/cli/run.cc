// weft run: a model's results for arrays and pictures.
#include <algorithm>
#include <iostream>
#include <memory>
#include <optional>

#include "tools/cli/command.h"
#include "tools/cli/result_tables.h"
#include "tools/cli/text.h"
#include "weft/serialization/data/npy.h"
#include "weft/serialization/model_file.h"

namespace weft::cli {
namespace {

constexpr int64_t kDefaultTop = 3;

struct Settings {
  std::string model;
  std::vector<std::string> inputs;
  std::string file;
  std::vector<std::string> outputs;
  int64_t top = 0;
  int64_t batch = 0;
  ComputeSettings compute;
};

bool has_extension(std::string path, std::string_view extension) {
  for (char& letter : path) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return path.ends_with(extension);
}

bool ends_in_probabilities(const ComputationGraph& graph, const std::string& output) {
  const auto node = std::ranges::find(graph.nodes(), output, &GraphNode::name);
  if (node == graph.nodes().end() || !node->vertex.attributes().contains("activation"))
    return false;
  const auto* name = std::get_if<std::string>(&node->vertex.attributes().at("activation"));
  return name != nullptr && (*name == "Softmax" || *name == "Sigmoid");
}

/// How to rank the classes of an output of the whole graph, if it has any.
std::optional<Ranking> ranking_for(const ComputationGraph& graph, const NamedTensors::Entry& output,
                                   int64_t top) {
  const Tensor& scores = output.tensor;
  if (scores.rank() != 2 || scores.shape()[1] < 2 || !is_floating(scores.dtype())) return {};
  const std::vector<std::string>& names = graph.metadata().class_names;
  const bool is_named =
      output.name == graph.outputs()[0].name && std::ssize(names) == scores.shape()[1];
  if (!is_named && top == 0) return {};
  return Ranking{.top = top > 0 ? top : kDefaultTop,
                 .class_names = is_named ? names : std::vector<std::string>(),
                 .scores_are_probabilities = ends_in_probabilities(graph, output.name)};
}

void print_heading(const NamedTensors::Entry& output) {
  std::cout << printable(output.name) << ' ' << describe(output.tensor) << '\n';
}

void print(const ComputationGraph& graph, const Predictions& predictions, int64_t top) {
  for (const char* gap = ""; const auto& output : predictions.outputs) {
    std::cout << std::exchange(gap, "\n");
    if (const std::optional<Ranking> ranking = ranking_for(graph, output, top)) {
      if (predictions.outputs.size() > 1) print_heading(output);
      print_classes(predictions, output.name, *ranking);
    } else {
      print_heading(output);
      print_values(predictions, output.name);
    }
  }
}

void run(const Settings& settings) {
  const bool to_npy = has_extension(settings.file, ".npy");
  const bool to_npz = has_extension(settings.file, ".npz");
  if (!settings.file.empty() && !to_npy && !to_npz) {
    throw UsageError("-o takes a name that ends in .npz or .npy, not '", settings.file, "'");
  }
  const ComputationGraph graph = load(settings.model);
  const Model model(settings.outputs.empty() ? graph : graph.with_outputs(settings.outputs));
  if (const size_t count = model.graph().outputs().size(); to_npy && count != 1) {
    throw UsageError("an .npy file holds one array, but there are ", count,
                     " outputs; write an .npz file, or pick one with --output");
  }
  const Predictions predictions = predict(model, settings.inputs, settings.batch);
  if (to_npy) return save_npy(settings.file, predictions.outputs.begin()->tensor);
  if (to_npz) return save_npz(settings.file, predictions.outputs);
  print(graph, predictions, settings.top);
}

}  // namespace

Command run_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "run",
      .summary = "Run a model on arrays or pictures",
      .example = "weft run fashion.weft shoe.png bag.png",
      .options = {{"MODEL", "", &settings->model, "A .weft file"},
                  {"INPUT", "", &settings->inputs,
                   "PNG pictures, .npy arrays, or .npz files of arrays by input name"},
                  {"-o", "FILE", &settings->file, "Write an .npz or .npy file instead of printing"},
                  {"--output", "NAME", &settings->outputs,
                   "Compute this output or vertex instead of the model's outputs"},
                  {"--top", "K", &settings->top,
                   "Show the K best classes (default: 3, if the model names its classes)"},
                  {"--batch", "N", &settings->batch,
                   "Rows per call (default: a whole array, or 32 pictures)"}},
      .run = [settings] { run(*settings); }};
  settings->compute.attach(command);
  return command;
}

}  // namespace weft::cli
