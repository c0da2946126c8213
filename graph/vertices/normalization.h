// Normalisation. Channels lie on axis 1 of images and volumes, and on the last axis otherwise.
// Unless a vertex says otherwise, its parameters are weight and bias, one of each per channel.
#pragma once

#include <cstdint>
#include <string_view>

#include "weft/graph/vertex.h"
#include "weft/ops/activation.h"

namespace weft {

/// Normalises each channel: in training by the statistics of the batch without its masked steps,
/// in inference by the states running_mean and running_var. A batch with only one value per
/// channel has no variance, so it is normalised by the running statistics and leaves them alone.
struct BatchNorm {
  static constexpr std::string_view kType = "BatchNorm";
  Activation activation = Activation::Identity;
  /// The share of each batch in the running statistics.
  double momentum = 0.1;
  double epsilon = 1e-5;

  void fields(auto& visit) {
    visit("activation", activation);
    visit("momentum", momentum);
    visit("epsilon", epsilon);
  }
  Value build(VertexContext& context, Value x) const;
};

/// Normalises the channels at each position.
struct LayerNorm {
  static constexpr std::string_view kType = "LayerNorm";
  double epsilon = 1e-5;

  void fields(auto& visit) { visit("epsilon", epsilon); }
  Value build(VertexContext& context, Value x) const;
};

/// Divides the channels at each position by their root mean square. It has no bias.
struct RmsNorm {
  static constexpr std::string_view kType = "RmsNorm";
  double epsilon = 1e-6;

  void fields(auto& visit) { visit("epsilon", epsilon); }
  Value build(VertexContext& context, Value x) const;
};

/// Normalises each example over each group of channels and all unmasked positions.
struct GroupNorm {
  static constexpr std::string_view kType = "GroupNorm";
  int64_t groups = 1;
  double epsilon = 1e-5;

  void fields(auto& visit) {
    visit("groups", groups);
    visit("epsilon", epsilon);
  }
  Value build(VertexContext& context, Value x) const;
};

/// x / (k + alpha * mean of x^2 over `size` neighbouring channels) ^ beta. It has no parameters.
struct LocalResponseNorm {
  static constexpr std::string_view kType = "LocalResponseNorm";
  int64_t size = 5;
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 1;

  void fields(auto& visit) {
    visit("size", size);
    visit("alpha", alpha);
    visit("beta", beta);
    visit("k", k);
  }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
