#include "weft/tools/tasks/launch.h"

#include <chrono>
#include <cstdlib>

#include "weft/graph/distributed/cluster.h"
#include "weft/graph/distributed/cores.h"
#include "weft/graph/distributed/launcher.h"

namespace weft::tasks {

void work_together(const std::function<void()>& work) {
  join_cluster();
  // The others may be reading a large file, or be stuck.
  internal::world().together(work, std::chrono::seconds(3));
}

bool has_failed_alone() { return internal::world().has_given_up(); }

int64_t greatest_of_ranks(int64_t value) {
  return internal::world().maximum("a comparison of numbers", value);
}

Solo work_alone() {
  const std::optional<internal::Launch> launch = internal::find_launch();
  if (!launch) return {};
  if (launch->rank > 0) return {.is_first = false};
  Solo solo;
  if (launch->size != 1) {
    solo.notes.push_back(join_text(describe(*launch),
                                   ", but only training can use them, so rank 0 works alone; with ",
                                   internal::kMpiSwitch, "=off, each does its own work"));
  }
  internal::lift_default_binding();
  ::setenv(internal::kMpiSwitch, "off", 1);
  return solo;
}

}  // namespace weft::tasks
