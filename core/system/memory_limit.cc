#include "weft/core/system/memory_limit.h"

#include <algorithm>

#include <sys/resource.h>
#include <unistd.h>

#include "weft/core/system/cgroups.h"

namespace weft::internal {

std::optional<int64_t> cgroup_memory_limit(const std::string& root) {
  std::optional<int64_t> limit;
  for (const std::string& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (int64_t bytes = 0; open_plain(folder + file) >> bytes && bytes > 0)
        limit = std::min(limit.value_or(bytes), bytes);
    }
  }
  return limit;
}

int64_t memory_limit() {
  static const int64_t kMachineBytes = std::min<int64_t>(
      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_memory_limit("").value_or(INT64_MAX));
  rlimit space{};
  if (getrlimit(RLIMIT_AS, &space) != 0) return kMachineBytes;
  return static_cast<int64_t>(std::min<rlim_t>(space.rlim_cur, kMachineBytes));
}

}  // namespace weft::internal
