// Profile: the time that each step of a plan takes.
#pragma once

#include <vector>

namespace weft::internal {

/// While one lives, the plans that its thread runs time their steps. It suits repeated runs of one
/// plan, such as a Model's or a Trainer's for one set of shapes.
class Profile {
 public:
  Profile();
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// Summed over the runs, in the order of the plan's steps.
  std::vector<double> seconds;

 private:
  Profile* outer_;
};

}  // namespace weft::internal
