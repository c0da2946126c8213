// Normalizer: what normalizer.bin does to a network's inputs and labels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/serialization/dl4j/network.h"

namespace weft::internal::dl4j {

/// (x - centres) / spreads * range + low.
struct Scaling {
  /// One for each position on axis 1.
  std::vector<double> centres;
  std::vector<double> spreads;
  double range = 1;
  double low = 0;
  /// Else there is one centre and one spread for all.
  bool is_per_feature = true;

  Flow apply(Network& net, const Flow& x) const;
  /// Takes a prediction back to the labels' own units.
  Flow revert(Network& net, const Flow& x) const;
};

struct Normalizer {
  /// Throws Unsupported for a user's class and for a serialised Java object.
  static Normalizer read(Input& input);

  /// As the file names it, such as "STANDARDIZE".
  std::string type;
  /// By the numbers of the network's inputs and outputs.
  std::map<size_t, Scaling> inputs;
  std::map<size_t, Scaling> labels;
};

}  // namespace weft::internal::dl4j
