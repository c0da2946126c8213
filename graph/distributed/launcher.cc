#include "weft/graph/distributed/launcher.h"

#include <charconv>
#include <string_view>

#include "weft/core/error.h"

namespace weft::internal {
namespace {

struct Variables {
  const char* launcher;
  const char* rank;
  const char* size;
};

// An mpirun inside a Slurm job inherits Slurm's variables, so its own come first. SLURM_NTASKS is
// not among them, since a batch script has it too.
constexpr Variables kLaunchers[] = {{"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                    {"mpirun", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                    {"a PMI launcher", "PMI_RANK", "PMI_SIZE"},
                                    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

std::optional<int> to_number(const char* text) {
  const std::string_view digits = text == nullptr ? "" : text;
  int number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end() || number < 0) return std::nullopt;
  return number;
}

}  // namespace

std::optional<Launch> find_launch(const Environment& environment) {
  if (const char* setting = environment(kMpiSwitch); setting != nullptr && *setting != '\0') {
    if (std::string_view(setting) == "off") return std::nullopt;
    throw InvalidArgument(kMpiSwitch, " is '", setting, "', but can only be 'off' or unset");
  }
  for (const auto& [launcher, rank_name, size_name] : kLaunchers) {
    const std::optional<int> rank = to_number(environment(rank_name));
    const std::optional<int> size = to_number(environment(size_name));
    if (!rank || !size || *rank >= *size) continue;
    // `srun -n 4 --pty bash` gives a shell in which nobody has started the other three.
    const bool is_shell =
        std::string_view(launcher) == "srun" && environment("SLURM_PTY_PORT") != nullptr;
    return is_shell ? std::nullopt : std::optional(Launch{launcher, *rank, size});
  }
  if (const std::optional<int> rank = to_number(environment("PMIX_RANK")))
    return Launch{"a PMIx launcher", *rank};
  return std::nullopt;
}

std::string describe(const Launch& launch) {
  return join_text(launch.launcher, " started ",
                   launch.size ? join_text(*launch.size, " ranks") : "the ranks of this job");
}

}  // namespace weft::internal
