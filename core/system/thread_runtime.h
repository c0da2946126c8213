// The threads that oneDNN was built for, which weft's own loops then use too: weft's pool, or
// OpenMP. Two sets of threads would spin against each other.
#pragma once

#include <functional>

#include <sched.h>

#include "weft/core/system/executor.h"

namespace weft::internal {

Executor& default_executor();

/// The CPUs that the process may use, as they were before OpenMP pinned any thread.
cpu_set_t usable_cpus();
/// Whether OpenMP pins its threads to places that it made from those.
bool are_threads_pinned();

/// While it lives, oneDNN's OpenMP uses `granted()` threads for work started on this thread.
class TeamScope {
 public:
  /// Where the host's OpenMP settings would grant fewer, it is that number instead: a primitive
  /// that gets a smaller team than it was made for waits for ever, or leaves out part of its work.
  explicit TeamScope(int count);
  ~TeamScope();  // NOLINT(performance-trivially-destructible): not so on OpenMP.
  TeamScope(const TeamScope&) = delete;
  TeamScope& operator=(const TeamScope&) = delete;

  int granted() const { return granted_; }

 private:
  int granted_;
  [[maybe_unused]] int previous_count_ = 0;
  [[maybe_unused]] int was_dynamic_ = 0;
};

/// Calls `body` on the other threads of such a team, which no Executor reaches.
void on_team_threads(int count, const std::function<void()>& body);

}  // namespace weft::internal
