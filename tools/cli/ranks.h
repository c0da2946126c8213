// What the program does under mpirun or srun.
#pragma once

#include <functional>

namespace weft::cli {

/// Runs `command` on all ranks if it `trains`, else on rank 0 alone. The other ranks stay silent,
/// even if it throws, unless rank 0 is too busy to hear of their error.
void run_on_ranks(bool trains, const std::function<void()>& command);

}  // namespace weft::cli
