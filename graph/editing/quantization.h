// Makes a graph compute in integers. docs/quantization.md shows how, and tools/tasks/quantization.h
// also measures what that costs.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/computation_graph.h"

namespace weft {

struct QuantizationOptions {
  /// Of the weights of products: 8, or 4 in blocks of 32. Convolutions and embeddings get 8.
  int bits = 8;
  /// Batches of typical inputs. With 8 bits they fix the steps of the activations between
  /// convolutions and dense layers. All others are rounded as they come, each row by itself.
  std::vector<NamedTensors> calibration;
  /// The weights to leave in floats. `*` stands for any text, and a pattern that matches no
  /// parameter is an error.
  std::vector<std::string> keep;
  /// Keeps the weights f32 and trainable, and only rounds them as they are read, so that a Trainer
  /// learns to live with the rounding. `finish_quantization` ends that. It needs 8 bits.
  bool for_training = false;
};

/// The graph with the same vertices and names, and a Rounding on each activation that has fixed
/// steps. Its quantised weights no longer train, but gradients pass through their layers. Throws
/// InvalidArgument if there is no weight to quantise.
ComputationGraph quantize(const ComputationGraph& graph, const QuantizationOptions& options = {});

/// Stores the weights that were quantised `for_training` as integers. No result changes.
ComputationGraph finish_quantization(const ComputationGraph& graph);

}  // namespace weft
