#include "weft/graph/runtime/plan.h"

#include "weft/core/text/table.h"

namespace weft {
namespace internal {

PlanSummary summarize(const Plan& plan) {
  PlanSummary summary{.arena_bytes = plan.arena_bytes};
  for (const Plan::Step& step : plan.steps) {
    summary.steps.push_back({step.op, to_string(step.origin), step.kernel.implementation});
  }
  return summary;
}

}  // namespace internal

std::string to_string(const PlanSummary& plan) {
  std::vector<std::vector<std::string>> rows = {{"origin", "kernel", "op"}};
  for (const PlanSummary::Step& step : plan.steps)
    rows.push_back({step.origin, step.implementation, step.op});
  return join_text(text::aligned({rows}), "arena: ", plan.arena_bytes, " bytes\n");
}

}  // namespace weft
