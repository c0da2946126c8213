// Convolutions. With one spatial axis they take sequences, [batch, time, features], whose masked
// steps count as padding. With two or three they take [batch, channels, spatial...].
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weft/graph/vertex.h"
#include "weft/ops/activation.h"
#include "weft/ops/window.h"

namespace weft {

/// Parameters: weight [channels, in / groups, kernel...], bias [channels].
template <int kAxes>
struct Conv {
  static constexpr std::string_view kType = std::array{"Conv1d", "Conv2d", "Conv3d"}[kAxes - 1];
  int64_t channels = 0;
  Extent kernel;
  Extent stride = 1;
  Padding padding;
  Extent dilation = 1;
  int64_t groups = 1;
  Activation activation = Activation::Identity;
  bool bias = true;
  Initializer initializer;

  void fields(auto& visit) {
    visit("channels", channels);
    visit("kernel", kernel);
    visit("stride", stride);
    visit("padding", padding);
    visit("dilation", dilation);
    visit("groups", groups);
    visit("activation", activation);
    visit("bias", bias);
    visit("initializer", initializer);
  }
  Value build(VertexContext& context, Value x) const;
};

using Conv1d = Conv<1>;
using Conv2d = Conv<2>;
using Conv3d = Conv<3>;

/// Enlarges its input by the stride. Parameters: weight [in, channels / groups, kernel...], bias
/// [channels].
template <int kAxes>
struct ConvTranspose {
  static constexpr std::string_view kType =
      std::array{"ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"}[kAxes - 1];
  int64_t channels = 0;
  Extent kernel;
  Extent stride = 1;
  Padding padding;
  Extent output_padding = 0;
  Extent dilation = 1;
  int64_t groups = 1;
  Activation activation = Activation::Identity;
  bool bias = true;
  Initializer initializer;

  void fields(auto& visit) {
    visit("channels", channels);
    visit("kernel", kernel);
    visit("stride", stride);
    visit("padding", padding);
    visit("output_padding", output_padding);
    visit("dilation", dilation);
    visit("groups", groups);
    visit("activation", activation);
    visit("bias", bias);
    visit("initializer", initializer);
  }
  Value build(VertexContext& context, Value x) const;
};

using ConvTranspose1d = ConvTranspose<1>;
using ConvTranspose2d = ConvTranspose<2>;
using ConvTranspose3d = ConvTranspose<3>;

/// Filters each channel on its own, `multiplier` times: a Conv2d with one group per channel.
struct DepthwiseConv2d {
  static constexpr std::string_view kType = "DepthwiseConv2d";
  Extent kernel;
  Extent stride = 1;
  Padding padding;
  Extent dilation = 1;
  int64_t multiplier = 1;
  Activation activation = Activation::Identity;
  bool bias = true;
  Initializer initializer;

  void fields(auto& visit) {
    visit("kernel", kernel);
    visit("stride", stride);
    visit("padding", padding);
    visit("dilation", dilation);
    visit("multiplier", multiplier);
    visit("activation", activation);
    visit("bias", bias);
    visit("initializer", initializer);
  }
  Value build(VertexContext& context, Value x) const;
};

/// A DepthwiseConv2d and then a 1x1 Conv2d. Parameters: depthwise.weight, pointwise.weight and
/// pointwise.bias.
struct SeparableConv2d {
  static constexpr std::string_view kType = "SeparableConv2d";
  int64_t channels = 0;
  Extent kernel;
  Extent stride = 1;
  Padding padding;
  Extent dilation = 1;
  int64_t multiplier = 1;
  Activation activation = Activation::Identity;
  bool bias = true;
  Initializer initializer;

  void fields(auto& visit) {
    visit("channels", channels);
    visit("kernel", kernel);
    visit("stride", stride);
    visit("padding", padding);
    visit("dilation", dilation);
    visit("multiplier", multiplier);
    visit("activation", activation);
    visit("bias", bias);
    visit("initializer", initializer);
  }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
