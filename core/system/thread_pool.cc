#include "weft/core/system/thread_pool.h"

#include <algorithm>
#include <csignal>
#include <exception>
#include <thread>
#include <utility>

#include <pthread.h>

#include "weft/core/system/threads.h"
#include "weft/core/system/waiting.h"

namespace weft::internal {
namespace {

/// It bridges the serial work between two kernels, and one thread's lead over another.
constexpr std::chrono::microseconds kPatience(1000);

/// One call of `run`. It lies on the caller's stack.
struct Job {
  /// Does the tasks that were offered to no worker.
  void do_the_rest() {
    while (next.load(std::memory_order_relaxed) < count) {
      if (const int index = next.fetch_add(1, std::memory_order_relaxed); index < count)
        task(index);
    }
  }

  Executor::Task task;
  int count;
  std::atomic<int> next;
};

/// A task that is meant for one worker, which then finds its data still in its cache.
struct Offer {
  Job* job;
  int index;
};

}  // namespace

class ThreadPool::Worker {
 public:
  Worker() {
    // Signals for the process belong to the host's threads.
    sigset_t all;
    sigset_t own;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &own);
    const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(restore)> restorer(&own);
    std::thread(&Worker::serve, this).detach();
  }

  /// False if it is busy for another caller.
  bool try_offer(const Offer& offer) {
    uintptr_t idle = 0;
    if (!slot_.compare_exchange_strong(idle, offered(offer))) return false;
    has_work_.notify();
    return true;
  }

  /// False if it has started on the task.
  bool take_back(const Offer& offer) {
    uintptr_t waiting = offered(offer);
    return slot_ == waiting && slot_.compare_exchange_strong(waiting, 0);
  }

  void wait_for(const Offer& offer) {
    is_done_.wait([&] { return slot_ != (offered(offer) | kStarted); }, kPatience);
  }

 private:
  static constexpr uintptr_t kStarted = 1;
  static uintptr_t offered(const Offer& offer) { return reinterpret_cast<uintptr_t>(&offer); }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "weft");
    while (true) {
      has_work_.wait([&] { return slot_ != 0; }, kPatience, Spinning::Polite);
      uintptr_t seen = slot_;
      if (seen == 0 || !slot_.compare_exchange_strong(seen, seen | kStarted)) continue;
      const auto& offer =
          *reinterpret_cast<const Offer*>(seen);  // NOLINT(performance-no-int-to-ptr)
      offer.job->task(offer.index);
      offer.job->do_the_rest();
      slot_ = 0;
      is_done_.notify();
    }
  }

  /// 0, or the address of an Offer, with kStarted once the worker has it.
  alignas(64) std::atomic<uintptr_t> slot_ = 0;
  Signal has_work_;
  Signal is_done_;
};

ThreadPool::ThreadPool() = default;
ThreadPool::~ThreadPool() = default;

ThreadPool& ThreadPool::shared() {
  static ThreadPool* pool = [] {
    // The child has none of the workers. The old pool stays reachable, for checkers of leaks.
    pthread_atfork(nullptr, nullptr, [] {
      ThreadPool* const parents = std::exchange(pool, new ThreadPool());
      pool->parents_ = parents;
    });
    return new ThreadPool();
  }();
  return *pool;
}

int ThreadPool::grow_to(int count) {
  count = std::min(count, kMostWorkers);
  if (const int size = size_.load(std::memory_order_acquire); size >= count) return size;
  const std::lock_guard lock(growing_);
  try {
    for (; size_ < count; ++size_) workers_[size_] = std::make_unique<Worker>();
  } catch (const std::exception&) {
    return size_;  // The callers do the work themselves.
  }
  return size_;
}

void ThreadPool::run(int count, Task task) {
  Job job{task, count, count};
  std::array<Offer, kMostWorkers> offers;
  std::array<Worker*, kMostWorkers> helpers;
  int size = grow_to(count - 1);
  int asked = 0;
  for (int next = 0; asked + 1 < count; ++next) {
    // With several callers, the pool may grow to fill the machine.
    if (next == size && size < num_threads() - 1) size = grow_to(size + 1);
    if (next == size) break;
    offers[asked] = {&job, asked + 1};
    if (workers_[next]->try_offer(offers[asked])) helpers[asked++] = workers_[next].get();
  }
  if (asked + 1 < count) job.next.store(asked + 1, std::memory_order_relaxed);

  task(0);
  job.do_the_rest();
  for (int i = 0; i < asked; ++i) {
    if (helpers[i]->take_back(offers[i])) task(offers[i].index);
  }
  for (int i = 0; i < asked; ++i) helpers[i]->wait_for(offers[i]);
}

}  // namespace weft::internal
