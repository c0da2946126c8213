// Gives each rank its part of its machine's cores.
#pragma once

#include <optional>
#include <span>

#include <sched.h>

#include "weft/graph/distributed/ranks.h"

namespace weft::internal {

/// Unasked, Open MPI may bind each rank to one core, however many stay idle. This undoes that.
void lift_default_binding();

/// Sets the default number of threads to this rank's part of the cores.
void divide_cores(Ranks& ranks);

/// The threads for a rank that may run on `own`. `all` holds the same for every rank of the
/// machine, this one included, and they have `quota` cores between them.
int fair_thread_count(const cpu_set_t& own, std::span<const cpu_set_t> all,
                      std::optional<int> quota);

}  // namespace weft::internal
