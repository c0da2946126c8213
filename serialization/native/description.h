// Converts between a model and the description in a .weft file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/native/container.h"

namespace weft::internal {

/// How deep functions may lie inside the attributes of functions. Protobuf parses 100 messages
/// deep, and each function takes three.
inline constexpr int kMaxFunctionDepth = 24;
/// As `has_few_parts` counts them. Stored files rely on it, so it may only rise.
inline constexpr int64_t kMostDescriptionParts = 16'000'000;

/// What a checkpoint holds besides the graph.
struct TrainingRecord {
  NamedTensors tensors;
  Attributes values;
};

struct ModelContent {
  ComputationGraph graph;
  std::optional<TrainingRecord> training;
};

struct Description {
  /// A serialised proto::ModelFile.
  std::string bytes;
  /// The tensors that it lists, shared with the model.
  std::vector<Tensor> tensors;
};

Description encode(const ModelContent& content);

/// Reads the file to its end before it builds anything.
ModelContent decode(ContainerReader& file);

}  // namespace weft::internal
