// An LSTM or a GRU is taken apart for weft's own kernels long before any kernel is chosen.
#include "weft/graph/compiler/passes.h"
#include "weft/ops/select.h"

namespace weft::internal {

Function keep_recurrences_whole(Function function, const CompileOptions& options) {
  if (prefers_own(options.kernels)) return function;
  for (Node& node : function.nodes) {
    if (node.op->name == "recurrence") node.op = &find_op("recurrence_primitive");
  }
  return function;
}

}  // namespace weft::internal
