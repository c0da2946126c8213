// Quantizer: does the costly part of quantising once, so that many choices of layers can be tried.
#pragma once

#include <map>
#include <set>
#include <string>

#include "weft/graph/editing/quantizable.h"
#include "weft/graph/editing/quantization.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/weight.h"

namespace weft::internal {

class Quantizer {
 public:
  /// Throws as `quantize` does.
  Quantizer(ComputationGraph graph, const QuantizationOptions& options);

  /// The names of the weights that the options quantise.
  std::set<std::string> weights() const;
  /// The graph in which only these of them are.
  ComputationGraph with(const std::set<std::string>& weights) const;

 private:
  ComputationGraph graph_;
  Quantizable places_;
  std::map<std::string, Weight> quantized_;
  /// The weights whose layers have fixed steps.
  std::set<std::string> calibrated_;
  std::map<std::string, Rounding> roundings_;
};

}  // namespace weft::internal
