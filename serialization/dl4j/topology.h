// Topology: the layers and vertices of a configuration, and how they are wired.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {

struct Topology {
  static constexpr size_t kMostLayers = 10'000;

  /// Of a MultiLayerNetwork or a ComputationGraph. The result refers to `configuration`.
  static Topology read(const Setting& configuration);

  struct Node {
    std::string name;
    std::vector<std::string> inputs;
    std::function<Step(Reading&)> read;
  };

  std::vector<std::string> inputs;
  /// In the order of their parameters, in which each comes after those it reads from.
  std::vector<Node> nodes;
  std::vector<std::string> outputs;
};

}  // namespace weft::internal::dl4j
