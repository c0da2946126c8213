// Planner: the plans of one model, and what they share.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>

#include "weft/graph/runtime/constants.h"
#include "weft/graph/runtime/plan_cache.h"
#include "weft/graph/runtime/workspace.h"

namespace weft::internal {

/// Any number of threads may use it at once. One waits for another only if both need the same new
/// plan.
class Planner {
 public:
  Planner(CompileOptions options, size_t most_plans, int64_t most_bytes)
      : options_(std::move(options)), plans_(most_plans, most_bytes) {}

  const CompileOptions& options() const { return options_; }
  ConstantCache& constants() { return constants_; }

  /// Null if there is none.
  std::shared_ptr<const Plan> find(const PlanCache::Key& key);
  /// Compiles what `bound` gives, unless there is a plan of that key.
  std::shared_ptr<const Plan> provide(const PlanCache::Key& key,
                                      const std::function<Function()>& bound,
                                      bool optimizes = true);

  Workspace borrow_workspace();
  void give_back(Workspace workspace);

 private:
  Plan make_plan(Function function, bool optimizes);

  CompileOptions options_;
  ConstantCache constants_;
  /// Held while the options' `dump` may be called.
  std::mutex dumping_;

  std::mutex mutex_;
  PlanCache plans_;
  std::set<PlanCache::Key> under_way_;
  std::condition_variable finished_;
  std::vector<Workspace> idle_workspaces_;
};

}  // namespace weft::internal
