// Small networks that reach many kinds of kernel, for tests of what surrounds the computation.
#pragma once

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/data.h"

namespace weft::test {

/// Two convolutions with a batch norm, over pictures of 3 channels and any size, and 4 classes.
ComputationGraph picture_network();
Batch pictures(int64_t count, int64_t height, int64_t width, uint64_t seed = 0);

/// A GRU, an LSTM and a transformer block, over sequences of 8 features, and 4 classes.
ComputationGraph sequence_network();
Batch sequences(int64_t count, int64_t steps, uint64_t seed = 0);

}  // namespace weft::test
