// Source: an ONNX model as it was read, free of protobuf, with its functions laid flat.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "weft/serialization/onnx/operation.h"

namespace weft::internal {

struct SourceNode {
  /// Its inputs are Data or Absent.
  Operation operation;
  /// Why it cannot be imported, as far as that shows without its inputs.
  std::vector<std::string> problems;
  /// The PyTorch module that it came from, such as "layer1.0.bn1", if the exporter says.
  std::string module;
};

/// A branch or the body of a loop. All names are distinct from any in the model, and its
/// initializers are the model's.
struct Subgraph {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<SourceNode> nodes;
};

using Initializers = std::map<std::string, Tensor>;

struct Source {
  /// Without those that have an initializer.
  std::vector<NamedType> inputs;
  /// Those that have one, as their default. Old versions had to list every initializer, and have
  /// none.
  std::vector<std::string> defaulted_inputs;
  std::vector<std::string> outputs;
  /// The inputs whose rank the model does not state.
  std::set<std::string> shapeless_inputs;
  Initializers initializers;
  /// Those of them that are packed.
  std::map<std::string, Nibbles> nibbles;
  /// Each comes after those it reads from.
  std::vector<SourceNode> nodes;
  /// The types that the model states for other tensors. Nothing relies on them being right.
  std::map<std::string, TensorType> declared;
  /// The inputs and initializers that weft cannot hold, each with the reason.
  std::map<std::string, std::string> refused_inputs;
  std::map<std::string, std::string> refused_initializers;
  Metadata metadata;
};

/// Where external data may lie.
struct DataFolders {
  /// What locations are relative to.
  std::filesystem::path base;
  /// Another folder that links may lead into.
  std::optional<std::filesystem::path> linked;
};

/// Both throw FormatError for a damaged model.
Source read_source(const std::filesystem::path& path, const DataFolders& folders);
Source read_source(std::span<const std::byte> bytes, const std::optional<DataFolders>& folders);

SourceNode identity(const std::string& from, const std::string& to, int opset);

/// Puts each node after those it reads from, and otherwise keeps the order.
void sort_nodes(std::vector<SourceNode>& nodes);

/// Such as "node '/fc/Gemm' (Gemm)". A node without a name goes by its first output.
std::string describe(const Operation& operation);

}  // namespace weft::internal
