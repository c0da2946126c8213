// ONNX models in and out. docs/onnx.md says what is supported.
//
// An imported node is a vertex with the name of its first output, so `with_outputs` and a
// GraphBuilder know every tensor by its ONNX name. Weights have the names of their initializers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft {

struct OnnxLoadOptions {
  /// Where external data lies. By default beside the model; one in memory has no default.
  std::optional<std::filesystem::path> data_folder;
  /// Sizes to use in place of those that the model declares for these inputs.
  std::map<std::string, Sizes> input_sizes;
  /// Initializers to train, and to keep fixed, where their use would suggest otherwise. `*` stands
  /// for any text, and a pattern that matches nothing is an error.
  std::vector<std::string> parameters;
  std::vector<std::string> constants;
  /// For a model that was exported in training mode: its dropouts and batch norms then train in a
  /// Trainer and infer in a Model, like any others.
  bool ignore_training_mode = false;
};

/// Throws IoError, FormatError for a damaged or invalid model, and Unsupported with a list of what
/// cannot be imported. A node that no output needs is left out instead.
/// `load` does the same with the default options.
ComputationGraph load_onnx(const std::filesystem::path& path, const OnnxLoadOptions& options = {});
/// The same from memory, which need not outlive the call.
ComputationGraph load_onnx(std::span<const std::byte> bytes, const OnnxLoadOptions& options = {});

/// What can be said of a model even if it cannot be imported.
struct OnnxOutline {
  /// Those of a type that weft holds. One without a stated shape has no sizes.
  std::vector<NamedType> inputs;
  std::vector<std::string> outputs;
  /// The number of nodes of each.
  std::map<std::string, int64_t> operators;
};
OnnxOutline outline_onnx(const std::filesystem::path& path);

struct OnnxSaveOptions {
  /// 0 means that of the imported nodes, or 17 if there are none.
  int opset = 0;
  /// Past this many bytes of tensors, they go into a file "NAME.data" beside the model. A model
  /// that would not fit into protobuf's 2 GiB does so whatever this says.
  int64_t external_data_above = int64_t{1} << 31;
};

/// Writes the graph as it runs in inference, atomically. Throws Unsupported, naming the vertices,
/// if the opset cannot express them.
void save_onnx(const ComputationGraph& graph, const std::filesystem::path& path,
               const OnnxSaveOptions& options = {});

/// The graph with the open size "batch" on each input whose first axis is fixed at 1, and in the
/// imported nodes that had that 1 written into them. Throws Unsupported unless a trial batch then
/// gives what its rows gave alone.
ComputationGraph lift_batch(const ComputationGraph& graph);

}  // namespace weft
