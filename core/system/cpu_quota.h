// How much of the machine a container lets this process use.
#pragma once

#include <optional>
#include <string>

namespace weft::internal {

/// The whole cores, at least one, that the tightest cgroup (v1 or v2) around this process allows.
/// Empty if none sets a quota. `root` is put before /proc and /sys.
std::optional<int> cgroup_core_limit(const std::string& root);

/// The first number of `openmp_setting` (the text of OMP_NUM_THREADS, or null) if it is positive,
/// else `cores` capped by `cgroup_core_limit(root)`.
int default_thread_count(const char* openmp_setting, int cores, const std::string& root);

/// Has `num_threads` count on this many cores, where other ranks use the rest of the machine.
void set_core_share(int cores);

}  // namespace weft::internal
