#include "tests/distributed/mpirun.h"

#include "weft/core/error.h"

namespace weft::test {
namespace {

// As root, with more ranks than cores, and without the second that a search for networks takes.
constexpr std::string_view kPreamble = R"sh(
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
  PATH=${0%/*}:$PATH weft=$1 ranks=$2
  mpirun="timeout 120 ${0##*/} --oversubscribe"
)sh";

}  // namespace

void Mpirun::SetUp() {
  if (std::string_view(WEFT_MPIRUN).empty()) GTEST_SKIP() << "weft was built without MPI";
  if (occurrences(shell("$mpirun --version").out, "open-mpi.org") == 0)
    GTEST_SKIP() << "these tests use the options of Open MPI, and " WEFT_MPIRUN " is another";
}

Outcome Mpirun::shell(const std::string& script) const {
  return run_program({"/bin/sh", "-c", join_text(kPreamble, script), WEFT_MPIRUN,
                      program_folder() / "weft", program_folder() / "distributed_ranks"},
                     folder_.path());
}

Outcome Mpirun::run_ranks(int count, const std::string& filter) const {
  return shell(join_text(count > 1 ? join_text("$mpirun -n ", count) : "",
                         " \"$ranks\" --gtest_brief=1 '--gtest_filter=", filter, '\''));
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace weft::test
