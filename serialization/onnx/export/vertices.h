// From a ComputationGraph to a Draft, one vertex at a time.
#pragma once

#include <optional>
#include <set>

#include "weft/graph/computation_graph.h"
#include "weft/serialization/onnx/export/writer.h"
#include "weft/serialization/onnx/operation.h"

namespace weft::internal::exporting {

/// `opset` is as in OnnxSaveOptions. An imported vertex is written as the node that it came from
/// where the opset allows, unless `from_ops` says to write its ops like any other's.
Draft draft_of(const ComputationGraph& graph, int opset, bool from_ops = false);

/// What the ways to write a whole vertex at once see of it.
struct VertexCall {
  Writer& out;
  const GraphData& graph;
  const GraphNode& node;
  Wires inputs;
  /// Of the first input, if there is one. The mask is [batch, time], and may not exist.
  TensorType type;
  Wire mask;

  Wire weight(const std::string& name, DType dtype = DType::F32) const;
};

// Each gives a wire for each of the vertex's outputs, or declines.

/// For a built-in vertex that ONNX has an operator for, and that takes many ops. It may leave
/// the last outputs to the ops.
std::optional<Wires> write_layer(const VertexCall& call);
/// `computed` names the tensors that were the results of nodes, not initializers.
std::optional<Wires> write_imported(const VertexCall& call, const Operation& operation,
                                    const std::set<std::string>& computed);

}  // namespace weft::internal::exporting
