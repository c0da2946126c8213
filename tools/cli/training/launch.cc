#include "tools/cli/training/launch.h"

#include <chrono>
#include <iostream>

#include "tools/cli/output/text.h"
#include "weft/core/system/threads.h"
#include "weft/graph/distributed/cluster.h"
#include "weft/graph/distributed/cores.h"
#include "weft/graph/distributed/digest.h"
#include "weft/graph/distributed/launcher.h"
#include "weft/graph/graph_data.h"

namespace weft::cli {
namespace {

using internal::world;

/// How long a rank that has failed waits for the others, which may be reading a large file.
constexpr std::chrono::seconds kPatience(3);

class Discard final : public std::streambuf {
  int_type overflow(int_type character) override { return traits_type::not_eof(character); }
};

/// Returns where the stream wrote before.
std::streambuf* silence(std::ostream& stream) {
  static Discard& discard = *new Discard;  // The streams use it until the program's end.
  return stream.rdbuf(&discard);
}

void run_alone(const std::function<void()>& command) {
  if (const std::optional<internal::Launch> launch = internal::find_launch()) {
    if (launch->rank > 0) return;
    if (launch->size != 1) {
      note(join_text(describe(*launch), ", but only `train` can use them, so rank 0 works alone; ",
                     "with ", internal::kMpiSwitch, "=off, each runs its own command"));
    }
    internal::lift_default_binding();
    ::setenv(internal::kMpiSwitch, "off", 1);  // For `bench --train`.
  }
  command();
}

}  // namespace

void run_on_ranks(bool trains, const std::function<void()>& command) {
  if (!trains) return run_alone(command);
  if (join_cluster().rank == 0) return world().together(command, kPatience);
  silence(std::cout);
  std::streambuf* const errors = silence(std::cerr);
  try {
    world().together(command, kPatience);
  } catch (...) {
    if (world().has_given_up()) std::cerr.rdbuf(errors);
    throw;
  }
}

void require_same_model(const ComputationGraph& graph) {
  if (world().size() == 1) return;
  internal::Digest digest;
  for (const auto& [name, weight] : graph.data().weights)
    digest.add(NamedTensors{{name, weight.tensor}});
  world().require_same("the model", {join_text(grouped(graph.num_parameters()), " parameters"),
                                     "weights with the checksum " + digest.text()});
}

void require_same_method(const std::vector<std::string>& losses, const Augmentation& augmentation) {
  world().require_same("the method",
                       {"the loss " + list_of(losses), augmentation.flip ? "--flip" : "no --flip",
                        augmentation.crop ? "--random-crop" : "no --random-crop",
                        join_text("--shift ", augmentation.shift)});
}

std::string describe_ranks(int64_t batch_size) {
  return join_text(world().size(), ", each with ", counted(num_threads(), "thread"), " and up to ",
                   counted((batch_size - 1) / world().size() + 1, "example"), " of a batch");
}

}  // namespace weft::cli
