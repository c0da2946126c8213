#include "weft/graph/distributed/cluster.h"

#include <cstdlib>

#include <unistd.h>

#include "weft/core/error.h"
#include "weft/core/system/logging.h"
#include "weft/graph/distributed/cores.h"
#include "weft/graph/distributed/launcher.h"
#include "weft/graph/distributed/ranks.h"

namespace weft {
namespace {

using namespace internal;

pid_t joined_process = 0;

/// Unlike a destructor or `atexit`, this learns the exit status, so a failure can end the job.
void leave_cluster(int status, void*) {
  if (::getpid() == joined_process) world().leave(status);  // Not in a forked child.
}

Cluster join() {
  const std::optional<Launch> launch = find_launch();
  if (!launch) return {};
  lift_default_binding();
  if (launch->size == 1) return {};

  std::unique_ptr<Transport> transport = open_transport(*launch);
  if (launch->size && transport->size() != *launch->size) {
    throw Unsupported(describe(*launch), ", but MPI counts ", transport->size(),
                      "; use the mpirun of the MPI that weft was built with, or srun --mpi=pmix");
  }
  Ranks& ranks = world();
  ranks.connect(std::move(transport));
  joined_process = ::getpid();
  ::on_exit(leave_cluster, nullptr);
  ranks.together([&] { divide_cores(ranks); });
  if (ranks.rank() > 0 && log_level() == LogLevel::Warning) set_log_level(LogLevel::Error);
  return {ranks.rank(), ranks.size()};
}

}  // namespace

Cluster join_cluster() {
  static const Cluster cluster = join();
  return cluster;
}

}  // namespace weft
