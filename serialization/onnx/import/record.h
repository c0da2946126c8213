// Turns an ONNX node into a vertex.
#pragma once

#include "weft/ops/ir/function_builder.h"
#include "weft/serialization/onnx/operation.h"

namespace weft::internal {

/// The node for `operation`, whose weights must have their `tensor`. `inputs` are its Data
/// operands. The vertex takes other sizes than theirs too, wherever the operator allows that.
GraphNode record_node(const Operation& operation, const Values& inputs);

}  // namespace weft::internal
