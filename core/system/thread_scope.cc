#include "weft/core/system/thread_scope.h"

#include <algorithm>
#include <optional>

#if defined(__x86_64__)
#include <memory>
#include <utility>

#include <xmmintrin.h>
#endif

#include "weft/core/error.h"
#include "weft/core/system/threads.h"

namespace weft::internal {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // Flush results, and read denormal inputs as zero.
constexpr uint64_t kStatusBits = 0x3f;
uint64_t read_control() { return _mm_getcsr(); }
void write_control(uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = uint64_t{1} << 24;
constexpr uint64_t kStatusBits = 0;
uint64_t read_control() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void write_control(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
constexpr uint64_t kFlushBits = 0;
constexpr uint64_t kStatusBits = 0;
uint64_t read_control() { return 0; }
void write_control(uint64_t /*bits*/) {}
#endif

thread_local int scoped_count = 0;
thread_local bool is_inside_task = false;
/// Set while this thread flushes on weft's behalf.
thread_local std::optional<uint64_t> control_before_flushing;

std::shared_ptr<Executor>& chosen_executor() {
  static auto* const executor = new std::shared_ptr<Executor>();
  return *executor;
}

struct CallersTask {
  static void run(const void* context, int index) noexcept {
    const auto& self = *static_cast<const CallersTask*>(context);
    const uint64_t own = read_control();
    const bool differs = ((own ^ self.control) & ~kStatusBits) != 0;
    if (differs) write_control(self.control);
    const bool was_inside = std::exchange(is_inside_task, true);
    self.task(index);
    is_inside_task = was_inside;
    if (differs) write_control(own);
  }

  Executor::Task task;
  uint64_t control;
};

void on_each_thread(int team_size, const std::function<void()>& body) {
  on_team_threads(team_size, body);
  // Outside the team, because LLVM's OpenMP puts back this thread's flags when a team ends.
  body();
}

int scope_count(int count) {
  require_thread_count(count);
  return is_inside_task ? 1 : count > 0 ? count : active_threads();
}

}  // namespace

void require_thread_count(int count) {
  constexpr int kMostThreads = 4096;
  if (count < 0 || count > kMostThreads) {
    throw InvalidArgument("the number of threads must be between 1 and ", kMostThreads,
                          ", or 0 for the default, but is ", count);
  }
}

ThreadScope::ThreadScope(int count) : previous_count_(scoped_count), team_(scope_count(count)) {
  scoped_count = team_.granted();
}

ThreadScope::~ThreadScope() { scoped_count = previous_count_; }

bool is_in_task() { return is_inside_task; }

void run_tasks(int count, Executor::Task task) {
  if (count < 2 || is_inside_task) {
    for (int index = 0; index < count; ++index) task(index);
    return;
  }
  const CallersTask callers{task, read_control()};
  Executor* const chosen = chosen_executor().get();
  (chosen != nullptr ? *chosen : default_executor()).run(count, {CallersTask::run, &callers});
}

int active_threads() { return scoped_count > 0 ? scoped_count : num_threads(); }

FlushDenormalsScope::FlushDenormalsScope() {
  if (control_before_flushing) return;
  team_size_ = is_inside_task ? 1 : active_threads();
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

void weft::set_executor(std::shared_ptr<Executor> executor) {
  internal::chosen_executor() = std::move(executor);
}
