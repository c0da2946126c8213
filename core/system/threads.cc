#include "weft/core/system/threads.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <mutex>

#include "weft/core/error.h"
#include "weft/core/system/cpu_quota.h"
#include "weft/core/system/thread_scope.h"

namespace weft {
namespace {

std::atomic<int> chosen_count = 0;
std::atomic<int> shared_count = 0;

int count_for(int cores) {
  return internal::default_thread_count(std::getenv("OMP_NUM_THREADS"), cores, "");
}

}  // namespace

int num_threads() {
  if (const int count = chosen_count.load(std::memory_order_relaxed); count > 0) return count;
  if (const int count = shared_count.load(std::memory_order_relaxed); count > 0) return count;
  static const int default_count = [] {
    const cpu_set_t cpus = internal::usable_cpus();
    return count_for(std::max(CPU_COUNT(&cpus), 1));
  }();
  return default_count;
}

void internal::set_core_share(int cores) {
  shared_count.store(count_for(cores), std::memory_order_relaxed);
}

void set_num_threads(int count) {
  internal::require_thread_count(count);
  chosen_count.store(count, std::memory_order_relaxed);
}

void detail::parallel_for(int64_t count, int64_t grain, RangeFunction function, const void* body) {
  if (count <= 0) return;
  const int64_t most_ranges = count / std::max<int64_t>(grain, 1);
  const int threads = most_ranges < 2 || internal::is_in_task() ? 1 : internal::active_threads();
  if (threads == 1) return function(body, 0, count);

  const auto ranges = static_cast<int>(std::min<int64_t>(threads, most_ranges));
  const auto start = [=](int64_t of) { return count / ranges * of + std::min(of, count % ranges); };
  std::mutex mutex;
  std::exception_ptr failure;
  int failed_range = ranges;
  internal::run_tasks(ranges, [=, &mutex, &failure, &failed_range](int range) {
    try {
      function(body, start(range), start(range + 1));
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (range < failed_range) {
        failed_range = range;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace weft
