// The graphs that the tests of model files save.
#pragma once

#include "weft/graph/computation_graph.h"

namespace weft::test {

/// "x" [batch,2] -> "dense", with the weight [[1,2]] and the bias [0.5].
ComputationGraph one_dense_layer();

/// "image" [batch,2,6,6] -> "logits" [batch,3], with batch norm, dropout, a residual sum, shared
/// weights and every kind of metadata.
ComputationGraph small_cnn();

/// "x" [batch,3] -> "gate" [batch,2] and "gate:energy", through a vertex that is not registered and
/// has parameters, a state, random numbers and an attribute of every kind.
ComputationGraph with_custom_vertex();

/// Numbers around 5, which batch norm has to learn to remove.
Tensor random_input(const Shape& shape, uint64_t seed = 0);

}  // namespace weft::test
