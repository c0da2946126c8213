// One table of small computations that between them hold every op with a gradient.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/graphs.h"

namespace weft::test {

struct OpCase {
  std::string name;
  std::vector<Shape> shapes;
  std::function<Value(Inputs)> compute;
  /// The inputs are uniform in this range.
  float low = -0.8F;
  float high = 0.8F;

  std::vector<Tensor> inputs() const;
};

std::vector<OpCase> op_cases();

}  // namespace weft::test
