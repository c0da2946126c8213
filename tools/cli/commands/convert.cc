// weft convert: a model in another format, or with other preprocessing.
#include <algorithm>
#include <climits>
#include <memory>

#include "tools/cli/options/model_options.h"
#include "tools/cli/output/text.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/onnx/onnx.h"

namespace weft::cli {
namespace {

struct Settings {
  std::string model;
  std::string file;
  int64_t opset = 0;
  bool lift = false;
  std::vector<std::string> outputs;
  MetadataFlags metadata;
};

void convert(const Settings& settings) {
  require_model_name(settings.file);
  const bool to_onnx = extension_of(settings.file) == ".onnx";
  if (settings.opset > 0 && !to_onnx) throw UsageError("--opset is for a name that ends in .onnx");

  ComputationGraph graph = load(settings.model);
  if (!settings.outputs.empty()) graph = graph.with_outputs(settings.outputs);
  if (settings.lift) graph = lift_batch(graph);
  settings.metadata.apply(graph);
  if (!to_onnx) return save(graph, settings.file);
  save_onnx(graph, settings.file,
            {.opset = static_cast<int>(std::min<int64_t>(settings.opset, INT_MAX))});
}

}  // namespace

Command convert_command() {
  const auto settings = std::make_shared<Settings>();
  Command command = {
      .name = "convert",
      .summary = "Write a model as .weft or ONNX",
      .example = "weft convert resnet18.onnx resnet18.weft --preprocess imagenet",
      .options = {model_argument(&settings->model),
                  {"OUT", "", &settings->file, "A name that ends in .weft or .onnx", kRequired},
                  {"--opset", "N", &settings->opset,
                   "ONNX's opset (default: that of an imported model, else 17)"},
                  {"--lift-batch", "", &settings->lift, "Open a batch size that is fixed at 1"},
                  {"--output", "NAME", &settings->outputs,
                   "Cut the model at this tensor; may be repeated"}},
      .run = [settings] { convert(*settings); }};
  settings->metadata.attach(command);
  return command;
}

}  // namespace weft::cli
