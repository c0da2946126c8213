// Loading a model with what the command line can say about it.
#pragma once

#include <filesystem>
#include <string>

#include "weft/graph/computation_graph.h"
#include "weft/tools/tasks/files.h"
#include "weft/tools/tasks/inspection.h"

namespace weft::tasks {

struct LoadingOptions {
  /// For an ONNX model that cannot be imported with the sizes that it states, or that states none.
  Shapes shapes;
  /// What it is to run on. An .npy or .npz file first among them gives such sizes too.
  Paths data;
  /// As in OnnxLoadOptions.
  bool ignore_training_mode = false;
  /// A folder for `load_adapter`.
  std::filesystem::path adapter;
};

/// Takes what `load` takes.
ComputationGraph load_model(const std::filesystem::path& path, const LoadingOptions& options = {});

/// For an ONNX model that `load_model` refuses: its inputs, outputs and operators, and `refusal`.
std::string inspect_blocked(const std::filesystem::path& path, const Unsupported& refusal,
                            bool as_json);

/// Whether `load` would read it as ONNX.
bool is_onnx_file(const std::filesystem::path& path);

}  // namespace weft::tasks
