// weft convert: a model in another format, or with other preprocessing.
#include <algorithm>
#include <climits>
#include <memory>

#include "tools/cli/options/model_options.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/onnx/onnx.h"
#include "weft/tools/tasks/files.h"

namespace weft::cli {
namespace {

struct ConvertFlags {
  ModelFlags model;
  std::string file;
  int64_t opset = 0;
  bool lift = false;
  std::vector<std::string> outputs;
  MetadataFlags metadata;
};

void convert(const ConvertFlags& flags) {
  require_model_name(flags.file);
  tasks::require_outputs({flags.file}, {flags.metadata.classes()});
  const bool to_onnx = has_extension(flags.file, ".onnx");
  if (flags.opset > 0 && !to_onnx) throw UsageError("--opset is for a name that ends in .onnx");

  ComputationGraph graph = flags.model.load();
  if (!flags.outputs.empty()) graph = graph.with_outputs(flags.outputs);
  if (flags.lift) graph = lift_batch(graph);
  graph = tasks::with_overrides(graph, flags.metadata.overrides());
  if (!to_onnx) return save(graph, flags.file);
  save_onnx(graph, flags.file,
            {.opset = static_cast<int>(std::min<int64_t>(flags.opset, INT_MAX))});
}

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<ConvertFlags>();
  Command command = {
      .name = "convert",
      .summary = "Write a model as .weft or ONNX",
      .example = "weft convert resnet18.onnx resnet18.weft --preprocess imagenet",
      .options = {flags->model.argument(),
                  {"OUT", "", &flags->file, "A name that ends in .weft or .onnx", kRequired},
                  {"--opset", "N", &flags->opset,
                   "ONNX's opset (default: that of an imported model, else 17)"},
                  {"--lift-batch", "", &flags->lift, "Open a batch size that is fixed at 1"},
                  {"--output", "NAME", &flags->outputs,
                   "Cut the model at this tensor; may be repeated"}},
      .run = [flags] { convert(*flags); }};
  flags->metadata.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
