// How many threads weft uses, and the one loop that spreads work over them.
#pragma once

#include <cstdint>

namespace weft {

/// The threads used where a setting leaves the choice to weft: the last `set_num_threads`, else
/// OMP_NUM_THREADS, else the cores that the process's affinity and its cgroup quota allow.
int num_threads();
/// Sets that number for the whole process; 0 restores the default. A Model or Trainer keeps the
/// number it was made with.
void set_num_threads(int count);

namespace detail {
using RangeFunction = void (*)(const void* body, int64_t begin, int64_t end);
void parallel_for(int64_t count, int64_t grain, RangeFunction function, const void* body);
}  // namespace detail

/// Calls `body(begin, end)` on at most one range per thread, together covering 0..count-1. No range
/// is shorter than `grain`, so small work stays on the caller's thread, as does a nested loop.
/// It allocates nothing, and rethrows the exception of the earliest range that threw.
template <typename Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  const auto call = [](const void* erased, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  };
  detail::parallel_for(count, grain, call, &body);
}

}  // namespace weft
