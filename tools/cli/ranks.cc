#include "tools/cli/ranks.h"

#include <iostream>

#include "tools/cli/messages.h"
#include "weft/graph/distributed/cluster.h"
#include "weft/tools/tasks/launch.h"

namespace weft::cli {
namespace {

class Discard final : public std::streambuf {
  int_type overflow(int_type character) override { return traits_type::not_eof(character); }
};

/// Returns where the stream wrote before.
std::streambuf* silence(std::ostream& stream) {
  static Discard& discard = *new Discard;  // The streams use it until the program's end.
  return stream.rdbuf(&discard);
}

}  // namespace

void run_on_ranks(bool trains, const std::function<void()>& command) {
  if (!trains) {
    const tasks::Solo solo = tasks::work_alone();
    note_all(solo.notes);
    if (solo.is_first) command();
    return;
  }
  if (join_cluster().rank == 0) return tasks::work_together(command);
  silence(std::cout);
  std::streambuf* const errors = silence(std::cerr);
  try {
    tasks::work_together(command);
  } catch (...) {
    if (tasks::has_failed_alone()) std::cerr.rdbuf(errors);
    throw;
  }
}

}  // namespace weft::cli
