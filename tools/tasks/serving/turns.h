// Turns: a lock that a few threads may hold at once.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace weft::tasks {

/// Those who wait get it in the order of their coming.
class Turns {
 public:
  explicit Turns(int64_t at_once) : granted_(at_once) {}

  void lock() {
    std::unique_lock lock(mutex_);
    const int64_t ticket = asked_++;
    changed_.wait(lock, [&] { return ticket < granted_; });
  }
  void unlock() {
    const std::lock_guard lock(mutex_);
    ++granted_;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t asked_ = 0;
  int64_t granted_;
};

}  // namespace weft::tasks
