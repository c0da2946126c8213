#include "weft/graph/operation_counts.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/lowering.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// The elements under one position of the first axis.
int64_t row_size(const Shape& shape) { return shape.with_size(0, 1).num_elements(); }

int64_t multiply_adds(const Function& function, const Node& node) {
  const auto is_open = [&](ValueId value) { return !function.type(value).is_concrete(); };
  // What follows a size that the data decides cannot be counted.
  if (std::ranges::any_of(node.inputs, is_open) || std::ranges::any_of(node.results, is_open))
    return 0;
  const auto input = [&](size_t index) { return function.type(node.inputs[index]).shape(); };
  const auto results = [&] { return function.type(node.results[0]).shape().num_elements(); };
  const std::string_view op = node.op->name;
  if (op == "matmul") return results() * input(0)[-1];
  if (op == "convolution") return results() * row_size(input(1));
  // What a transposed convolution decomposes into.
  if (op == "convolution_backward_data") return input(0).num_elements() * row_size(input(1));
  if (op == "recurrence") {
    return input(0).take(2).num_elements() * (input(1).num_elements() + input(2).num_elements());
  }
  return 0;
}

}  // namespace

std::map<std::string, VertexWork> count_operations(const ComputationGraph& graph,
                                                   const std::map<std::string, Shape>& shapes) {
  Lowering lowering(graph.data(), {});
  for (const GraphNode& node : graph.nodes()) {
    lowering.add(node);
    lowering.output(node.name, node.name);
  }
  Function function = internal::bind(
      lowering.builder().finish(), [&](const Port& port, const TensorType& type) -> InputBinding {
        if (port.role != Role::Data) return type;
        TensorType bound = TensorType::of(type.dtype, shapes.at(port.name));
        if (!may_equal(bound.sizes, type.sizes)) {
          throw InvalidArgument("input '", port.name, "' is ", bound, ", but the graph takes ",
                                type);
        }
        return bound;
      });
  function =
      decompose(function, [](const Op& op) { return !op.prepare && op.name != "recurrence"; });

  std::map<std::string, int64_t> by_origin;
  for (const Node& node : function.nodes)
    by_origin[to_string(node.origin)] += multiply_adds(function, node);
  std::map<std::string, VertexWork> counts;
  for (const GraphNode& node : graph.nodes()) {
    const Port* result = find_port(function.outputs, Role::Data, node.name);
    counts[node.name] = {function.type(result->value), by_origin[describe(node)]};
  }
  return counts;
}

}  // namespace weft::internal
