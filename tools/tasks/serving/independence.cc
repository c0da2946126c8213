// Two tests must agree. The types show any op that sums over the batch or decides by it, however
// rarely that matters. A trial shows those that mix rows and keep their number, as a softmax can.
#include "weft/tools/tasks/serving/independence.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/editing/batch_trial.h"
#include "weft/graph/lowering.h"
#include "weft/tools/tasks/random_batch.h"

namespace weft::tasks {
namespace {

using namespace internal;

/// A prime, so that it shows in a size into which the batch was merged.
constexpr int64_t kMarkedRows = 139;

bool holds_batch_once(const TensorType& type) {
  const int64_t count = type.shape().num_elements();
  return count == 0 || (count % kMarkedRows == 0 && count / kMarkedRows % kMarkedRows != 0);
}

bool keeps_rows_apart(const ComputationGraph& graph, int64_t steps) {
  const Shapes shapes = complete_shapes(graph, {}, kMarkedRows, steps);
  const Function function =
      bind_and_fold(lower(graph.data(), {}), [&](const Port& port, const TensorType& type) {
        return port.role == Role::Data ? TensorType::of(type.dtype, shapes.at(port.name)) : type;
      });
  const auto starts_with_rows = [&](const Port& port) {
    const TensorType& type = function.type(port.value);
    return port.role != Role::Data || (type.rank() > 0 && type[0] == kMarkedRows);
  };
  std::vector<bool> is_of_rows(function.values.size());
  for (const Port& port : function.inputs) is_of_rows[port.value] = port.role == Role::Data;
  for (const Node& node : function.nodes) {
    // Integers would turn a difference in rounding into a whole step.
    if (node.op->is_control || node.op->selects || node.op->name.ends_with("quantize"))
      return false;
    if (node.op->reads_type_only ||
        std::ranges::none_of(node.inputs, [&](ValueId id) { return is_of_rows[id]; }))
      continue;
    for (const ValueId result : node.results) {
      if (!holds_batch_once(function.type(result))) return false;
      is_of_rows[result] = true;
    }
  }
  return std::ranges::all_of(function.inputs, starts_with_rows) &&
         std::ranges::all_of(function.outputs, starts_with_rows);
}

}  // namespace

bool has_independent_rows(const Model& model) {
  if (model.graph().inputs().empty() || model.graph().data().waits_for_data) return false;
  // One model needs some length, and another takes little.
  for (const int64_t steps : {64, 4}) {
    try {
      if (!keeps_rows_apart(model.graph(), steps)) return false;
      require_same_rows(model, model, model.graph().inputs()[0].type[0], steps);
      return true;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      continue;
    }
  }
  return false;
}

}  // namespace weft::tasks
