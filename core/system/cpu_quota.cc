#include "weft/core/system/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>

namespace weft::internal {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();

/// Reads as the C locale does, whatever the host has made the global one.
std::ifstream open_plain(const std::string& path) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(path);
  return file;
}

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

/// A parent's quota binds its children. Inside a container the group's own folder is often mounted
/// as the top one, which this also reaches.
int limit_of_group_and_parents(const std::string& mount, std::string group) {
  int limit = limit_of_group(mount);
  while (group.starts_with('/')) {
    limit = std::min(limit, limit_of_group(mount + group));
    group.erase(group.rfind('/'));
  }
  return limit;
}

}  // namespace

std::optional<int> cgroup_core_limit(const std::string& root) {
  const std::string mounts = root + "/sys/fs/cgroup";
  int limit = limit_of_group(mounts);
  std::ifstream lines = open_plain(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    if (controllers.empty()) {
      limit = std::min(limit, limit_of_group_and_parents(mounts, group));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      limit = std::min({limit, limit_of_group_and_parents(mounts + "/cpu", group),
                        limit_of_group_and_parents(mounts + "/" + controllers, group)});
    }
  }
  return limit == kUnlimited ? std::nullopt : std::optional(limit);
}

int default_thread_count(const char* openmp_setting, int cores, const std::string& root) {
  std::istringstream setting(openmp_setting == nullptr ? "" : openmp_setting);
  setting.imbue(std::locale::classic());
  if (int count = 0; setting >> count && count > 0) return count;
  return std::min(cores, cgroup_core_limit(root).value_or(cores));
}

}  // namespace weft::internal
