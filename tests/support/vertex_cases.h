// One table of small graphs that between them hold every built-in vertex. The gradient check, the
// round trip through a file and the comparison with PyTorch all run on it.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft::test {

struct VertexCase {
  /// Its twin in tests/conformance/test_layers.py has the same name.
  std::string name;
  Vertex vertex;
  /// Of the inputs "0", "1" and so on. The graph leaves their first axis open.
  std::vector<Shape> shapes;
  /// Whether the inputs are padded sequences, which share the input "mask" and have an open length.
  bool masked = false;

  /// The vertex is "v". Its weights are random, even those that usually start as constants.
  ComputationGraph graph() const;
  NamedTensors inputs() const;
};

const std::vector<VertexCase>& vertex_cases();

/// How many steps of this example of a masked case are present. They come first.
int64_t present_steps(int64_t example, int64_t steps);

}  // namespace weft::test
