// What the environment says of the launcher that started this process, without asking MPI.
#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

namespace weft::internal {

/// Set to "off", it has each process work alone under any launcher.
inline constexpr const char* kMpiSwitch = "WEFT_MPI";

struct Launch {
  /// Such as "mpirun".
  std::string launcher;
  int rank = 0;
  /// A bare PMIx launcher does not tell it.
  std::optional<int> size;
};

/// Gives a variable's value, or null.
using Environment = std::function<const char*(const char*)>;

/// Empty without a launcher, as in a batch script of Slurm's outside `srun`.
std::optional<Launch> find_launch(const Environment& environment = std::getenv);

/// Such as "mpirun started 4 ranks".
std::string describe(const Launch& launch);

}  // namespace weft::internal
