// Whose threads weft computes on.
#pragma once

#include <memory>

namespace weft {

/// Runs weft's parallel work. Derive from it to have weft share your program's own threads.
class Executor {
 public:
  /// A function of a task's number. It never throws.
  struct Task {
    void operator()(int index) const noexcept { function(context, index); }

    void (*function)(const void* context, int index) noexcept = nullptr;
    const void* context = nullptr;
  };

  virtual ~Executor() = default;

  /// Calls `task(0)` to `task(count - 1)`, each once, and returns when all have ended. They may run
  /// in any order and on any threads, even one by one on the caller's, and the results are the
  /// same. Several threads may call it at once.
  virtual void run(int count, Task task) = 0;
};

/// Sets the executor of the whole process; null brings back weft's own pool. No other thread may be
/// computing. Where oneDNN is built on OpenMP, its primitives stay on OpenMP's threads.
void set_executor(std::shared_ptr<Executor> executor);

}  // namespace weft
