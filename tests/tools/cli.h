// Runs the real `weft` program in a folder that holds a few small models.
#pragma once

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/program.h"
#include "weft/graph/computation_graph.h"

namespace weft::test {

/// The folder starts with:
///  - sides.weft: "image" [batch,1,2,2] -> "flat" -> "logits", whose classes "left" and "right"
///    score the sum of that column of pixels / 255.
///  - left.png and right.png, white on that side and black on the other.
///  - pair.weft: "a" and "b" [batch,2] -> "sum" and "product".
class Cli : public testing::Test {
 protected:
  Cli();

  /// sides.weft with other sizes of its input.
  static ComputationGraph sides(const Sizes& sizes);

  Outcome weft(std::vector<std::string> arguments) const;
  /// The stdout of a run that must succeed and leave stderr empty.
  std::string output_of(const std::vector<std::string>& arguments) const;
  /// Expects that status, nothing on stdout, and each of `texts` on stderr.
  void expect_failure(int status, const std::vector<std::string>& arguments,
                      const std::vector<std::string>& texts) const;

  const ScratchFolder folder_;
};

}  // namespace weft::test
