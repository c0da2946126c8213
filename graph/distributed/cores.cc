#include "weft/graph/distributed/cores.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <unistd.h>

#include "weft/core/error.h"
#include "weft/core/system/cpu_quota.h"
#include "weft/core/system/thread_runtime.h"

namespace weft::internal {
namespace {

constexpr std::array<std::string_view, 6> kOpenMpiPrograms = {"mpirun\n", "mpiexec\n", "prterun\n",
                                                              "prted\n",  "orterun\n", "orted\n"};
constexpr std::array<std::string_view, 5> kBindingOptions = {"-bind-to", "-map-by", "-cpu-set",
                                                             "-cpu-list", "-rankfile"};

/// Empty if it cannot be read.
std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

int leading_number(const char* text) {
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

cpu_set_t cpus_of(pid_t process) {
  cpu_set_t cpus = {};
  ::sched_getaffinity(process, sizeof cpus, &cpus);
  return cpus;
}

/// Open MPI's process on this machine, which a script may stand between.
std::optional<pid_t> find_open_mpi() {
  for (pid_t process = ::getppid(); process > 0;) {
    const std::string folder = join_text("/proc/", process);
    if (std::ranges::count(kOpenMpiPrograms, contents_of(folder + "/comm")) > 0) return process;
    constexpr std::string_view kParent = "\nPPid:";
    const std::string status = contents_of(folder + "/status");
    const size_t line = status.find(kParent);
    process = line == std::string::npos ? 0 : leading_number(&status[line + kParent.size()]);
  }
  return std::nullopt;
}

struct Seat {
  std::array<char, HOST_NAME_MAX + 1> machine;
  cpu_set_t cpus;
};

}  // namespace

void lift_default_binding() {
  const std::optional<pid_t> launcher = find_open_mpi();
  // OpenMP has made its places, if any, from the binding as it was.
  if (!launcher || are_threads_pinned()) return;
  const std::string command = contents_of(join_text("/proc/", *launcher, "/cmdline"));
  const auto is_given = [&](std::string_view option) {
    return command.find(option) != std::string::npos;
  };
  if (std::ranges::any_of(kBindingOptions, is_given)) return;

  const cpu_set_t own = cpus_of(0);
  const cpu_set_t allowed = cpus_of(*launcher);
  const int cpus_per_core = contents_of("/sys/devices/system/cpu/smt/active") == "1\n" ? 2 : 1;
  const int neighbours = leading_number(std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE"));
  if (CPU_COUNT(&own) > cpus_per_core || neighbours * CPU_COUNT(&own) >= CPU_COUNT(&allowed))
    return;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored))
    ::sched_setaffinity(leading_number(thread.path().filename().c_str()), sizeof allowed, &allowed);
}

int fair_thread_count(const cpu_set_t& own, std::span<const cpu_set_t> all,
                      std::optional<int> quota) {
  const auto overlaps = [&](const cpu_set_t& other) {
    cpu_set_t both = {};
    CPU_AND(&both, &own, &other);
    return CPU_COUNT(&both) > 0;
  };
  int64_t count = CPU_COUNT(&own) / std::max<int64_t>(std::ranges::count_if(all, overlaps), 1);
  if (quota) count = std::min(count, *quota / std::ssize(all));
  return std::max(static_cast<int>(count), 1);
}

void divide_cores(Ranks& ranks) {
  Seat own = {.machine = {}, .cpus = usable_cpus()};
  ::gethostname(own.machine.data(), own.machine.size() - 1);
  std::vector<cpu_set_t> neighbours;
  for (const std::string& bytes :
       ranks.gather("the start", {reinterpret_cast<const char*>(&own), sizeof own})) {
    Seat other = {};
    std::memcpy(&other, bytes.data(), std::min(bytes.size(), sizeof other));
    if (other.machine == own.machine) neighbours.push_back(other.cpus);
  }
  set_core_share(fair_thread_count(own.cpus, neighbours, cgroup_core_limit("")));
}

}  // namespace weft::internal
