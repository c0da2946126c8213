// weft's own threads.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "weft/core/system/executor.h"

namespace weft::internal {

/// It waits for unfinished work, and never for an absent worker: the caller works too, and takes
/// back each task that no worker has started. So it is never much slower than one thread, however
/// busy the machine. Workers start when they are first needed, spin briefly after a task, and
/// sleep.
class ThreadPool final : public Executor {
 public:
  /// The process's own, which is never destroyed. A child of `fork` gets a new one.
  static ThreadPool& shared();

  void run(int count, Task task) override;

 private:
  static constexpr int kMostWorkers = 255;
  class Worker;

  ThreadPool();
  ~ThreadPool() override;
  /// Starts workers until there are so many, or the system refuses. Returns their number.
  int grow_to(int count);

  ThreadPool* parents_ = nullptr;
  std::mutex growing_;
  std::atomic<int> size_ = 0;
  std::array<std::unique_ptr<Worker>, kMostWorkers> workers_;
};

}  // namespace weft::internal
