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
  /// Runs a script of /bin/sh, in which "$weft" is the program.
  Outcome shell(const std::string& script) const;
  /// The stderr of a run that must succeed.
  std::string notes_of(const std::vector<std::string>& arguments) const;
  /// The stdout of a run that must succeed and leave stderr empty.
  std::string output_of(const std::vector<std::string>& arguments) const;
  /// Expects that status, nothing on stdout, and each of `texts` on stderr.
  void expect_failure(int status, const std::vector<std::string>& arguments,
                      const std::vector<std::string>& texts) const;

  /// A table of 120 rows "name,size,colour,kind,price". The kind is "big" if the size exceeds 5000
  /// or the colour is red, else "small". The price is 30 times the size, plus 50000 for red.
  void write_shop(const std::string& name) const;
  /// A folder of 8 x 8 pictures, 12 for each class: class i is bright in its i-th pair of rows.
  void write_stripes(const std::string& name, const std::vector<std::string>& classes) const;

  const ScratchFolder folder_;
};

}  // namespace weft::test
