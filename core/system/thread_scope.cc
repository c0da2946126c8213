#include "weft/core/system/thread_scope.h"

#include <algorithm>
#include <optional>

#include <omp.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "weft/core/error.h"
#include "weft/core/system/threads.h"

namespace weft::internal {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // Flush results, and read denormal inputs as zero.
uint64_t read_control() { return _mm_getcsr(); }
void write_control(uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = uint64_t{1} << 24;
uint64_t read_control() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void write_control(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
constexpr uint64_t kFlushBits = 0;
uint64_t read_control() { return 0; }
void write_control(uint64_t /*bits*/) {}
#endif

thread_local int scoped_count = 0;
/// Set while this thread flushes on weft's behalf.
thread_local std::optional<uint64_t> control_before_flushing;

/// The largest team that this thread is sure to get, once teams may not shrink with the load.
int largest_team() {
  return omp_in_parallel() || omp_get_max_active_levels() == 0 ? 1 : omp_get_thread_limit();
}

template <typename Body>
void on_each_thread(int team_size, const Body& body) {
  if (team_size > 1) {
#pragma omp parallel num_threads(team_size)
    if (omp_get_thread_num() > 0) body();
  }
  // Outside the team, because LLVM's OpenMP puts back this thread's flags when a team ends.
  body();
}

}  // namespace

void require_thread_count(int count) {
  constexpr int kMostThreads = 4096;
  if (count < 0 || count > kMostThreads) {
    throw InvalidArgument("the number of threads must be between 1 and ", kMostThreads,
                          ", or 0 for the default, but is ", count);
  }
}

ThreadScope::ThreadScope(int count)
    : previous_count_(scoped_count),
      previous_openmp_count_(omp_get_max_threads()),
      was_dynamic_(omp_get_dynamic()) {
  require_thread_count(count);
  scoped_count = std::min(count > 0 ? count : active_threads(), largest_team());
  omp_set_num_threads(scoped_count);
  omp_set_dynamic(0);
}

ThreadScope::~ThreadScope() {
  scoped_count = previous_count_;
  omp_set_num_threads(previous_openmp_count_);
  omp_set_dynamic(was_dynamic_);
}

int active_threads() { return scoped_count > 0 ? scoped_count : num_threads(); }

FlushDenormalsScope::FlushDenormalsScope() {
  if (control_before_flushing) return;
  team_size_ = omp_in_parallel() ? 1 : active_threads();
  on_each_thread(team_size_, [] {
    control_before_flushing = read_control();
    write_control(*control_before_flushing | kFlushBits);
  });
}

FlushDenormalsScope::~FlushDenormalsScope() {
  if (team_size_ == 0) return;
  // A worker started inside the scope inherited this thread's flushing, and saved nothing.
  const uint64_t own_control = *control_before_flushing;
  on_each_thread(team_size_, [own_control] {
    write_control(control_before_flushing.value_or(own_control));
    control_before_flushing.reset();
  });
}

}  // namespace weft::internal
