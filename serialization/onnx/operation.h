// Operation: one ONNX node, free of protobuf. An imported vertex computes with the ops that it was
// converted to, and keeps this in its attributes so that it can be exported as it came.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::internal {

/// A tensor of 4-bit integers, which weft holds as a list of bytes.
struct Nibbles {
  Shape shape;
  bool is_signed = false;
};

struct Operand {
  enum class Kind : uint8_t {
    Absent,     ///< An optional input that was left out.
    Data,       ///< An input of the vertex.
    Constant,   ///< Held by the vertex.
    Parameter,  ///< A weight of the graph, which a vertex sees as f32.
    State,      ///< Likewise.
  };

  Kind kind = Kind::Absent;
  /// The tensor's name, which for a weight is also its name in the graph.
  std::string name;
  /// Set for a constant.
  Tensor tensor;
  /// For a weight, the element type that the node takes it in.
  DType dtype = DType::F32;
  /// Set if that is what the constant's bytes are.
  std::optional<Nibbles> nibbles;
};

/// Marks a DequantizeLinear whose products may round their other operand to 8 bits. In a file it is
/// the node's doc_string, which other runtimes pass over, and here an attribute.
inline const std::string kRoundsInput = "weft.rounds_input";

struct Subgraph;

struct Operation {
  /// Such as "Conv", or with its domain "com.microsoft.Attention".
  std::string type;
  /// The node's own name, which may be empty.
  std::string name;
  int opset = 0;
  /// Those that the node gave. Floats are held as doubles.
  Attributes attributes;
  std::vector<Operand> inputs;
  /// An output that was left out has an empty name. The others are the vertex's results, in order.
  std::vector<std::string> outputs;
  /// By the names of their attributes. What they read from around them follows the node's inputs.
  std::map<std::string, std::shared_ptr<Subgraph>> subgraphs;
  /// Whether it is as the standard domain defines it. Any other is exported as its ops.
  bool is_plain = true;
};

/// The type of the vertex for an operation, such as "onnx.Conv", and its attributes.
std::string vertex_type(const Operation& operation);
Attributes vertex_attributes(const Operation& operation);

/// What an imported vertex was made from, with the names that its inputs and outputs have now.
/// Empty for any other vertex, for one that is not plain, and for one that now shares the weights
/// of another.
std::optional<Operation> operation_of(const GraphNode& node);

}  // namespace weft::internal
