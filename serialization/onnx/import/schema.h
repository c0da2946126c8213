// What ONNX's library knows of an operator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/serialization/onnx/import/source.h"

namespace onnx {
class NodeProto;
}

namespace weft::internal {

inline constexpr int kOldestOpset = 7;
int newest_opset();

struct Schema {
  /// An input or an output. The last one also stands for any after it.
  struct Formal {
    /// Those with the same variable, such as "T", have the same element type.
    std::string variable;
    std::vector<DType> allowed;
  };

  /// The opset that brought this definition.
  int since = 0;
  Attributes defaults;
  std::vector<Formal> inputs;
  std::vector<Formal> outputs;
};

/// Null if the opset has no such operator.
const Schema* find_schema(const std::string& type, int opset);

/// What is wrong with a node of the standard domain, by ONNX's checker and by weft's list of
/// operators.
std::vector<std::string> check_node(const onnx::NodeProto& node, int opset);

/// The nodes that ONNX defines `operation` by, for inputs of these types. They call its inputs
/// "input0", "input1" and so on, and its outputs likewise.
Source function_body(const Operation& operation,
                     const std::vector<std::optional<TensorType>>& inputs);

}  // namespace weft::internal
