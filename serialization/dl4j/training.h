// The settings of a layer that only training uses: dropout and the loss.
#pragma once

#include <string>

#include "weft/ops/activation.h"
#include "weft/serialization/dl4j/step.h"

namespace weft::internal::dl4j {

/// The dropout on a layer's input.
struct InputDropout {
  /// Notes the kinds that weft lacks as left behind.
  static InputDropout read(const Setting& layer, Reading& reading);

  Flow apply(Network& net, const Flow& x) const;

  double rate = 0;
  bool whole_channels = false;
};

/// The name of an output layer's loss: weft's if it has one, else words that name Deeplearning4j's.
std::string read_loss(const Setting& layer);

/// Deeplearning4j's losses take probabilities, and some of weft's take what comes before them. This
/// gives the loss that does the work of `loss` on an output that ends in `squash`.
std::string suit_loss(const std::string& loss, Activation squash);

}  // namespace weft::internal::dl4j
