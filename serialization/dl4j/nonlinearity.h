// Nonlinearity: a layer's activation function.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "weft/ops/activation.h"
#include "weft/serialization/dl4j/network.h"
#include "weft/serialization/dl4j/setting.h"

namespace weft::internal::dl4j {

struct Nonlinearity {
  /// Reads `key` + "Fn", or the name that releases before 0.7.2 give under `key` + "Function".
  /// Throws Unsupported for a class that weft has nothing for.
  static Nonlinearity read(const Setting& layer, const std::string& key = "activation",
                           Activation fallback = Activation::Identity);

  /// The part of it that a Dense or Conv vertex can do itself.
  Activation fused() const { return alpha || vertex ? Activation::Identity : kind; }
  /// Adds the other part.
  Flow after_fused(Network& net, const Flow& x) const;
  /// Adds all of it.
  Flow apply(Network& net, const Flow& x) const;
  /// Outside its output layers, Deeplearning4j takes a softmax over the last axis, whatever that
  /// holds. Throws Unsupported if this is one and `are_features_last` is false.
  void require_sensible(bool are_features_last) const;

  Activation kind = Activation::Identity;
  std::optional<double> alpha;
  /// Replaces the two above, where no Activation says it.
  std::optional<Vertex> vertex;
};

}  // namespace weft::internal::dl4j
