#include "weft/graph/vertices/stepwise.h"

#include <algorithm>
#include <set>

#include "weft/graph/steps.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// `timed` are the values whose axis 1 is time.
bool keeps_steps_apart(const Function& function, const Node& node, const std::set<ValueId>& timed) {
  const std::string_view op = node.op->name;
  const auto reads_only = [&](size_t slot) {
    return timed.contains(node.inputs[slot]) &&
           std::ranges::count_if(node.inputs, [&](ValueId id) { return timed.contains(id); }) == 1;
  };
  const int rank = node.results.empty() ? 0 : function.type(node.results[0]).rank();
  if (node.op->loop || node.op->post_op) {
    return std::ranges::all_of(node.inputs, [&](ValueId input) {
      const TensorType& type = function.type(input);
      return timed.contains(input) ? type.rank() == rank
                                   : type.rank() < rank - 1 || type[1 - rank] == 1;
    });
  }
  if (op == "quantize" || op == "dequantize")
    return reads_only(0) && function.type(node.inputs[1]).rank() == 0;
  if (op == "take")
    return reads_only(1) &&
           axis_attribute(node.attributes, function.type(node.inputs[0]).rank()) == 0;
  if (rank != 3 || !reads_only(0)) return false;
  if (op == "softmax") return axis_attribute(node.attributes, rank) == 2;
  if (op == "matmul")
    return function.type(node.inputs[0]).rank() == 3 && function.type(node.inputs[1]).rank() == 2;
  return op == "layer_norm";
}

}  // namespace

bool works_step_by_step(const Values& inputs, size_t first_node) {
  std::set<ValueId> timed;
  for (const Value input : inputs) {
    if (has_steps(input.type())) timed.insert(input.id());
  }
  if (timed.empty()) return true;
  const Function& function = inputs[0].builder().function();
  for (const Node& node : std::span(function.nodes).subspan(first_node)) {
    if (std::ranges::none_of(node.inputs, [&](ValueId id) { return timed.contains(id); })) continue;
    if (!keeps_steps_apart(function, node, timed)) return false;
    timed.insert(node.results.begin(), node.results.end());
  }
  return true;
}

}  // namespace weft::internal
