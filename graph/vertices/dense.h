// Vertices that work on each position's features: Dense, Embedding, activations and dropout.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/graph/vertex.h"
#include "weft/ops/activation.h"

namespace weft {

/// activation(x weight^T + bias): [batch, in] -> [batch, units], or the same at each step of a
/// sequence. Parameters: weight [units, in], bias [units].
struct Dense {
  static constexpr std::string_view kType = "Dense";
  int64_t units = 0;
  Activation activation = Activation::Identity;
  bool bias = true;
  Initializer initializer;
  /// Accepts four or more axes, and works on the last. Otherwise that is refused, since an image
  /// nearly always wants a Flatten first.
  bool any_rank = false;

  void fields(auto& visit) {
    visit("units", units);
    visit("activation", activation);
    visit("bias", bias);
    visit("initializer", initializer);
    visit("any_rank", any_rank);
  }
  Value build(VertexContext& context, Value x) const;
};

/// Looks up integers in 0..count-1: [...] -> [..., units]. Masked steps may hold any number.
/// Parameter: weight [count, units].
struct Embedding {
  static constexpr std::string_view kType = "Embedding";
  int64_t count = 0;
  int64_t units = 0;
  Initializer initializer = Initializer::normal(0, 1);

  void fields(auto& visit) {
    visit("count", count);
    visit("units", units);
    visit("initializer", initializer);
  }
  Value build(VertexContext& context, Value indices) const;
};

/// An Embedding of the whole number that one feature holds, as a table's indexed column gives it:
/// [batch, features] -> [batch, units]. It starts small, so that a rare category adds little noise.
struct CategoryEmbedding {
  static constexpr std::string_view kType = "CategoryEmbedding";
  int64_t position = 0;
  int64_t count = 0;
  int64_t units = 0;

  void fields(auto& visit) {
    visit("position", position);
    visit("count", count);
    visit("units", units);
  }
  Value build(VertexContext& context, Value x) const;
};

/// Applies `activate`.
struct ActivationVertex {
  static constexpr std::string_view kType = "Activation";
  Activation activation = Activation::Identity;
  std::optional<double> alpha;

  void fields(auto& visit) {
    visit("activation", activation);
    visit("alpha", alpha);
  }
  Value build(VertexContext& context, Value x) const;
};

/// A leaky ReLU that learns its slope. Parameter: weight [features], or [1] if shared.
struct PRelu {
  static constexpr std::string_view kType = "PRelu";
  bool shared = false;
  double initial_slope = 0.25;

  void fields(auto& visit) {
    visit("shared", shared);
    visit("initial_slope", initial_slope);
  }
  Value build(VertexContext& context, Value x) const;
};

/// In training, zeroes each element with probability `rate` and scales the rest by 1 / (1 - rate).
struct Dropout {
  static constexpr std::string_view kType = "Dropout";
  double rate = 0.5;
  /// Drops a feature or a channel of an example everywhere at once.
  bool whole_channels = false;

  void fields(auto& visit) {
    visit("rate", rate);
    visit("whole_channels", whole_channels);
  }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
