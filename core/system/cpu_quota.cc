#include "weft/core/system/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>

#include "weft/core/system/cgroups.h"

namespace weft::internal {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();

int limit_of_group(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  // Without a quota, version 2 writes "max" and version 1 writes -1.
  if (!(open_plain(folder + "/cpu.max") >> quota >> period)) {
    open_plain(folder + "/cpu.cfs_quota_us") >> quota;
    open_plain(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return kUnlimited;
  // Rounded down: threads wait for one another, so one that is throttled stalls them all.
  return static_cast<int>(std::clamp<int64_t>(quota / period, 1, kUnlimited));
}

}  // namespace

std::optional<int> cgroup_core_limit(const std::string& root) {
  int limit = kUnlimited;
  for (const std::string& folder : cgroup_folders(root, "cpu"))
    limit = std::min(limit, limit_of_group(folder));
  return limit == kUnlimited ? std::nullopt : std::optional(limit);
}

int default_thread_count(const char* openmp_setting, int cores, const std::string& root) {
  std::istringstream setting(openmp_setting == nullptr ? "" : openmp_setting);
  setting.imbue(std::locale::classic());
  if (int count = 0; setting >> count && count > 0) return count;
  return std::min(cores, cgroup_core_limit(root).value_or(cores));
}

}  // namespace weft::internal
