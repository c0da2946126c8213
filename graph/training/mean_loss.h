// From the terms of a loss to their mean, without masked steps and missing labels.
#pragma once

#include <vector>

#include "weft/graph/training/training_options.h"

namespace weft::internal {

/// Two f32 scalars. The mean of no terms is 0.
struct Mean {
  Value mean;
  Value count;
};

struct MeanLoss {
  Mean loss;
  Mean accuracy;
  Mean error;
};

/// `operands` are the output and what it is compared with. All sizes must be numbers.
MeanLoss mean_loss(const WeightedLoss& term, std::vector<Value> operands);

}  // namespace weft::internal
