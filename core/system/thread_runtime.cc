#include "weft/core/system/thread_runtime.h"

#include <algorithm>
#include <vector>

#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "weft/core/system/thread_pool.h"

namespace weft::internal {
namespace {

cpu_set_t main_thread_cpus() {
  cpu_set_t cpus = {};
  ::sched_getaffinity(::getpid(), sizeof cpus, &cpus);
  return cpus;
}

}  // namespace

#ifdef _OPENMP

Executor& default_executor() {
  struct Team final : Executor {
    void run(int count, Task task) override {
      // The team is always whole: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel for schedule(static, 1) \
    num_threads(std::max(count, omp_get_max_threads())) if (!omp_in_parallel())
      for (int index = 0; index < count; ++index) task(index);
    }
  };
  static Team* const team = new Team();
  return *team;
}

cpu_set_t usable_cpus() {
  cpu_set_t cpus = main_thread_cpus();
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    for (const int cpu : numbers) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

bool are_threads_pinned() { return omp_get_num_places() > 0; }

TeamScope::TeamScope(int count)
    : granted_(omp_in_parallel() || omp_get_max_active_levels() == 0
                   ? 1
                   : std::min(count, omp_get_thread_limit())),
      previous_count_(omp_get_max_threads()),
      was_dynamic_(omp_get_dynamic()) {
  omp_set_num_threads(granted_);
  omp_set_dynamic(0);
}

TeamScope::~TeamScope() {
  omp_set_num_threads(previous_count_);
  omp_set_dynamic(was_dynamic_);
}

void on_team_threads(int count, const std::function<void()>& body) {
  if (count < 2 || omp_in_parallel()) return;
#pragma omp parallel num_threads(count)
  if (omp_get_thread_num() > 0) body();
}

#else

Executor& default_executor() { return ThreadPool::shared(); }
cpu_set_t usable_cpus() { return main_thread_cpus(); }
bool are_threads_pinned() { return false; }
TeamScope::TeamScope(int count) : granted_(count) {}
TeamScope::~TeamScope() = default;
void on_team_threads(int /*count*/, const std::function<void()>& /*body*/) {}

#endif

}  // namespace weft::internal
