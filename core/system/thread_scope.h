// Per-thread settings that weft changes while it computes, and puts back.
#pragma once

#include <cstdint>

#include "weft/core/system/thread_runtime.h"

namespace weft::internal {

/// Throws InvalidArgument for a count that is negative, or absurdly large.
void require_thread_count(int count);

/// While it lives, `parallel_for` and oneDNN use `count` threads for work started on this thread.
class ThreadScope {
 public:
  /// 0 means `active_threads()`.
  explicit ThreadScope(int count);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  int previous_count_;
  TeamScope team_;
};

/// The count of the innermost ThreadScope on this thread, else `num_threads()`.
int active_threads();

/// Whether this thread is inside a task of `run_tasks`, whose own loops then stay on it.
bool is_in_task();
/// Runs the tasks on the executor. Each rounds, and treats denormals, as the calling thread does.
void run_tasks(int count, Executor::Task task);

template <typename Body>
void run_tasks(int count, const Body& body) {
  const auto call = [](const void* erased, int index) noexcept {
    (*static_cast<const Body*>(erased))(index);
  };
  run_tasks(count, Executor::Task{call, &body});
}

/// While it lives, this thread and the work that it starts treat denormal floats as zero.
/// Decaying weights and moments become denormal, and the CPU takes a hundred cycles over each.
class FlushDenormalsScope {
 public:
  FlushDenormalsScope();
  ~FlushDenormalsScope();
  FlushDenormalsScope(const FlushDenormalsScope&) = delete;
  FlushDenormalsScope& operator=(const FlushDenormalsScope&) = delete;

 private:
  /// Zero inside another such scope, which then does all the work.
  int team_size_ = 0;
};

}  // namespace weft::internal
