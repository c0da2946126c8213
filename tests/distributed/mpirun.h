// Runs programs under a real mpirun, in a scratch folder.
#pragma once

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/program.h"

namespace weft::test {

/// Its tests are skipped in a build without MPI.
class Mpirun : public testing::Test {
 protected:
  void SetUp() override;

  /// Runs a script of /bin/sh, in which "$weft" is the command, "$ranks" is distributed_ranks, and
  /// $mpirun starts Open MPI's launcher, ending it after two minutes with status 124.
  Outcome shell(const std::string& script) const;
  /// Runs the tests of distributed_ranks that match `filter`.
  Outcome run_ranks(int count, const std::string& filter) const;

  const ScratchFolder folder_;
};

/// How often `part` occurs in `text`.
int occurrences(std::string_view text, std::string_view part);

}  // namespace weft::test
