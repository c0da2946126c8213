// The small network that most of the ranks' tests train.
#pragma once

#include "tests/support/graphs.h"
#include "weft/graph/distributed/cluster.h"
#include "weft/graph/vertices/dense.h"

namespace weft::test {

/// From 4 features to 3 classes.
inline ComputationGraph mlp(uint64_t seed = 0, int64_t units = 8) {
  GraphBuilder g;
  const auto hidden = g.add("hidden", Dense{units, Activation::Tanh}, g.input("x", {"batch", 4}));
  return g.build({g.add("y", Dense{3}, hidden)}, {.seed = seed});
}

inline Batch points(int64_t rows, uint64_t seed = 0) {
  return {random_floats({rows, 4}, seed), random_classes({rows}, 3, seed)};
}

inline TrainerOptions with_momentum() {
  return {.loss = CrossEntropy{}, .updater = Sgd{.learning_rate = 0.1, .momentum = 0.9}};
}

}  // namespace weft::test
