// Draft: an ONNX graph on its way to a file, free of protobuf.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/ops/attributes.h"
#include "weft/ops/tensor_type.h"

namespace weft::internal::exporting {

/// A tensor of a draft. The default one stands for an input or output that is left out.
struct Wire {
  int32_t id = -1;
  DType dtype = DType::F32;

  bool exists() const { return id >= 0; }
  friend bool operator==(const Wire&, const Wire&) = default;
};

using Wires = std::vector<Wire>;

struct DraftGraph;
/// By the names of their attributes.
using DraftBodies = std::map<std::string, std::shared_ptr<DraftGraph>>;

struct DraftNode {
  std::string type;
  Wires inputs;
  Attributes attributes;
  Wires outputs;
  std::string name;
  /// The vertex that it is a part of, for messages.
  std::string origin;
  /// They may also read the wires around them.
  DraftBodies bodies;
  /// If not empty, why ONNX cannot say this. That matters only if an output needs the node.
  std::string refusal;
};

struct DraftGraph {
  struct End {
    Wire wire;
    Sizes sizes;
  };

  std::vector<End> inputs;
  std::vector<End> outputs;
  std::vector<DraftNode> nodes;
};

struct StoredTensor {
  enum class Kind : uint8_t {
    Weight,
    /// An initializer that is not a weight.
    Fixed,
    /// A Constant node, so that no importer takes it for a weight.
    Literal,
  };

  Wire wire;
  /// It is converted to the wire's type as it is written.
  Tensor tensor;
  Kind kind = Kind::Fixed;
  /// Whether its bytes are written as 4-bit integers.
  bool has_nibbles = false;
};

struct WireName {
  /// Of two wires that want one name, the one with the earlier source gets it.
  enum class Source : uint8_t { Vertex, Weight, Constant, MadeUp };

  std::string text;
  Source source = Source::MadeUp;
};

struct Draft {
  int opset = 0;
  DraftGraph graph;
  std::vector<StoredTensor> tensors;
  /// By the wire's id.
  std::vector<WireName> names;
};

/// Drops what no output needs, and makes the names distinct. Throws Unsupported with a list of the
/// vertices whose nodes the opset does not allow.
void finalize(Draft& draft);

}  // namespace weft::internal::exporting
