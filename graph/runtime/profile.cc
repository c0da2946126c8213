#include "weft/graph/runtime/profile.h"

#include <algorithm>
#include <utility>

namespace weft::internal {
namespace {

thread_local Profile* active_profile = nullptr;

}  // namespace

Profile::Profile() : outer_(std::exchange(active_profile, this)) {}

Profile::~Profile() { active_profile = outer_; }

Profile* Profile::active() { return active_profile; }

double* Profile::seconds_of(const Plan& plan) {
  std::string key = join_text(plan.steps.size());
  for (const Plan::Step& step : plan.steps) key.append(step.origin.text()).append(step.op);
  const auto [start, is_new] = starts_.emplace(std::move(key), seconds.size());
  if (is_new) {
    std::ranges::copy(summarize(plan).steps, std::back_inserter(summary.steps));
    seconds.resize(summary.steps.size());
  }
  summary.arena_bytes = std::max(summary.arena_bytes, plan.arena_bytes);
  return seconds.data() + start->second;
}

}  // namespace weft::internal
