// weft convert: a model in another format, quantised, or with other preprocessing.
#include <algorithm>
#include <climits>
#include <iostream>
#include <memory>

#include "tools/cli/messages.h"
#include "tools/cli/options/data_options.h"
#include "tools/cli/options/model_options.h"
#include "weft/graph/editing/lora.h"
#include "weft/serialization/huggingface/adapters.h"
#include "weft/serialization/model_file.h"
#include "weft/serialization/onnx/onnx.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/quantization.h"

namespace weft::cli {
namespace {

struct ConvertFlags {
  ModelFlags model;
  std::string file;
  int64_t opset = 0;
  bool lift = false;
  bool merges = false;
  std::string adapter_folder;
  std::vector<std::string> outputs;
  MetadataFlags metadata;
  std::string bits;
  std::string data;
  tasks::QuantizingOptions quantizing;
  ReadingFlags reading;
  ComputeSettings compute;
};

void write(const ComputationGraph& graph, const ConvertFlags& flags) {
  if (!has_extension(flags.file, ".onnx")) return save(graph, flags.file);
  save_onnx(graph, flags.file,
            {.opset = static_cast<int>(std::min<int64_t>(flags.opset, INT_MAX))});
}

void quantize(const ComputationGraph& graph, int bits, ConvertFlags& flags) {
  tasks::QuantizingOptions& options = flags.quantizing;
  options.bits = bits;
  options.data = flags.data;
  options.input = flags.reading.options();
  options.shapes = parse_shapes(flags.model.shapes);
  options.compile = flags.compute.options();
  const tasks::Quantized result = tasks::quantize(graph, options);
  note_all(result.notes);
  write(result.graph, flags);
  std::cout << to_string(result);
  flags.reading.finish();
}

void convert(ConvertFlags& flags) {
  require_model_name(flags.file);
  const std::optional<int> bits = choose<int>("--quantize", flags.bits, {{"int8", 8}, {"int4", 4}});
  if (!bits &&
      (!flags.data.empty() || flags.quantizing.tolerance || !flags.quantizing.keep.empty()))
    throw UsageError("--data, --tolerance and --keep go with --quantize");
  if (flags.opset > 0 && !has_extension(flags.file, ".onnx"))
    throw UsageError("--opset is for a name that ends in .onnx");
  // Quantising loses digits for good, so it must not replace the original.
  tasks::require_outputs({flags.file},
                         {flags.metadata.classes(), flags.data, bits ? flags.model.path : ""});

  ComputationGraph graph =
      flags.model.load(flags.data.empty() ? tasks::Paths() : tasks::Paths{flags.data});
  if (!flags.adapter_folder.empty()) save_adapter(graph, flags.adapter_folder);
  if (flags.merges) graph = merge_lora(graph);
  if (!flags.outputs.empty()) graph = graph.with_outputs(flags.outputs);
  if (flags.lift) graph = lift_batch(graph);
  graph = tasks::with_overrides(graph, flags.reading.added_to(flags.metadata.overrides()));
  bits ? quantize(graph, *bits, flags) : write(graph, flags);
}

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<ConvertFlags>();
  Command command = {
      .name = "convert",
      .summary = "Write a model as .weft or ONNX, or quantise it",
      .example = "weft convert resnet18.onnx resnet18.weft --preprocess imagenet",
      .options = {flags->model.argument(),
                  {"OUT", "", &flags->file, "A name that ends in .weft or .onnx", kRequired},
                  {"--opset", "N", &flags->opset,
                   "ONNX's opset (default: that of an imported model, else 17)"},
                  {"--lift-batch", "", &flags->lift, "Open a batch size that is fixed at 1"},
                  {"--merge-lora", "", &flags->merges, "Add the adapters into the weights"},
                  {"--save-adapter", "FOLDER", &flags->adapter_folder,
                   "Also write the adapters as peft does"},
                  {"--output", "NAME", &flags->outputs,
                   "Cut the model at this tensor; may be repeated"}},
      .run = [flags] { convert(*flags); }};
  command.add_group(
      "Quantising",
      {{"--quantize", "int8|int4", &flags->bits,
        "Hold the weights in so many bits, and compute in integers"},
       {"--data", "DATA", &flags->data, "Typical inputs, to calibrate and to compare on"},
       {"--tolerance", "X", &flags->quantizing.tolerance,
        "The relative error allowed on DATA (default: 0.05, or 0.3 for int4)"},
       {"--keep", "PATTERN", &flags->quantizing.keep,
        "Leave these weights in floats; may be repeated"}});
  flags->reading.attach(command);
  flags->compute.attach(command);
  flags->metadata.attach(command);
  flags->model.attach(command);
  return command;
}

}  // namespace weft::cli
