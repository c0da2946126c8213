// Waiting for another thread: first awake, which is quick, and then asleep, which is polite.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace weft::internal {

/// A polite thread soon offers its core between polls. That suits an idle worker, which may stand
/// in its caller's way. A caller that did so would lose a whole time slice to any busy neighbour.
enum class Spinning : uint8_t { Eager, Polite };

/// Polls `is_ready` for up to `patience`, and returns its last answer.
template <typename Ready>
bool spin_until(const Ready& is_ready, std::chrono::microseconds patience, Spinning manner) {
  constexpr int kPollsPerClock = 64;
  constexpr std::chrono::microseconds kEager(20);
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point start;;) {
    for (int poll = 0; poll < kPollsPerClock; ++poll) {
      if (is_ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point()) start = now;
    if (now - start > patience) return false;
    if (manner == Spinning::Polite && now - start > kEager) std::this_thread::yield();
  }
}

/// Unlike std::atomic's `wait`, it spins for a stated time, and `notify` is free while none sleeps.
class Signal {
 public:
  /// Returns once `is_ready()`. Whoever makes that true must then call `notify`. Both must use
  /// sequentially consistent atomics.
  template <typename Ready>
  void wait(const Ready& is_ready, std::chrono::microseconds patience,
            Spinning manner = Spinning::Eager) {
    if (spin_until(is_ready, patience, manner)) return;
    ++sleepers_;
    for (uint32_t seen = count_; !is_ready(); seen = count_) sleep(seen);
    --sleepers_;
  }

  void notify() {
    if (sleepers_ > 0) wake();
  }

 private:
  void sleep(uint32_t seen);
  void wake();

  std::atomic<uint32_t> count_ = 0;
  std::atomic<int> sleepers_ = 0;
};

}  // namespace weft::internal
