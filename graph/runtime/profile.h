// Profile: the time that each step of a plan takes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/graph/runtime/plan.h"

namespace weft::internal {

/// While one lives, the plans that its thread runs time their steps.
class Profile {
 public:
  Profile();
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// Null if the thread has none.
  static Profile* active();
  /// Where the times of the plan's steps go. Plans that differ only in sizes share them.
  double* seconds_of(const Plan& plan);

  /// The steps of the plans in the order of their first runs, and the largest arena.
  PlanSummary summary;
  /// For each of those, summed over the runs.
  std::vector<double> seconds;

 private:
  Profile* outer_;
  /// By a plan's steps as text, the position of its first.
  std::map<std::string, size_t> starts_;
};

}  // namespace weft::internal
