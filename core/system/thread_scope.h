// Per-thread settings that weft changes while it computes, and puts back.
#pragma once

#include <cstdint>

namespace weft::internal {

/// Throws InvalidArgument for a count that is negative, or so large that OpenMP would end the
/// process on failing to start the threads.
void require_thread_count(int count);

/// While it lives, `parallel_for` and oneDNN use `count` threads for work started on this thread.
/// Where the host's OpenMP settings would grant fewer, it is that number instead: a primitive that
/// gets a smaller team than it was made for waits for ever, or leaves out part of its work.
class ThreadScope {
 public:
  /// 0 means `active_threads()`.
  explicit ThreadScope(int count);
  ~ThreadScope();
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  int previous_count_;
  int previous_openmp_count_;
  int was_dynamic_;
};

/// The count of the innermost ThreadScope on this thread, else `num_threads()`.
int active_threads();

/// While it lives, this thread and its `active_threads()` workers treat denormal floats as zero.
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
