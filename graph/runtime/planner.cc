#include "weft/graph/runtime/planner.h"

#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"

namespace weft::internal {

std::shared_ptr<const Plan> Planner::find(const PlanCache::Key& key) {
  const std::lock_guard lock(mutex_);
  return plans_.find(key);
}

std::shared_ptr<const Plan> Planner::provide(const PlanCache::Key& key,
                                             const std::function<Function()>& bound,
                                             bool optimizes) {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return !under_way_.contains(key); });
  if (auto known = plans_.find(key)) return known;
  under_way_.insert(key);
  const auto finish = [&] {
    lock.lock();
    under_way_.erase(key);
    finished_.notify_all();
  };
  lock.unlock();
  Plan plan;
  try {
    plan = make_plan(prune(bound()), optimizes);
  } catch (...) {
    finish();
    throw;
  }
  finish();
  return plans_.add(key, std::move(plan));
}

Plan Planner::make_plan(Function function, bool optimizes) {
  if (!optimizes) return compile_plainly(std::move(function), options_, constants_);
  const auto lock = options_.dump ? std::unique_lock(dumping_) : std::unique_lock<std::mutex>();
  return compile(std::move(function), options_, constants_, true);
}

Workspace Planner::borrow_workspace() {
  const std::lock_guard lock(mutex_);
  if (idle_workspaces_.empty()) return {};
  Workspace workspace = std::move(idle_workspaces_.back());
  idle_workspaces_.pop_back();
  return workspace;
}

void Planner::give_back(Workspace workspace) {
  const std::lock_guard lock(mutex_);
  idle_workspaces_.push_back(std::move(workspace));
}

}  // namespace weft::internal
