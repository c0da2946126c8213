// Vertices that resize the spatial axes of [batch, channels, spatial...], or the time axis of an
// unmasked [batch, time, features]. None has parameters.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "weft/graph/vertex.h"

namespace weft {

/// Enlarges by whole factors, repeating cells or, with `linear`, interpolating between their
/// centres.
struct Upsample {
  static constexpr std::string_view kType = "Upsample";
  Extent factor = 2;
  bool linear = false;

  void fields(auto& visit) {
    visit("factor", factor);
    visit("linear", linear);
  }
  Value build(VertexContext& context, Value x) const;
};

/// Adds cells at the ends.
struct Pad {
  enum class Mode : uint8_t {
    Constant,  ///< `value`.
    Reflect,   ///< The cells next to the edge, mirrored, without the edge itself.
    Edge,      ///< The edge, repeated.
  };

  static constexpr std::string_view kType = "Pad";
  Extent before = 0;
  Extent after = 0;
  Mode mode = Mode::Constant;
  double value = 0;

  void fields(auto& visit) {
    visit("before", before);
    visit("after", after);
    visit("mode", mode);
    visit("value", value);
  }
  Value build(VertexContext& context, Value x) const;
};

/// The names under which they are saved, in order.
std::span<const std::string_view> enum_names(Pad::Mode);

/// Removes cells from the ends.
struct Crop {
  static constexpr std::string_view kType = "Crop";
  Extent before = 0;
  Extent after = 0;

  void fields(auto& visit) {
    visit("before", before);
    visit("after", after);
  }
  Value build(VertexContext& context, Value x) const;
};

/// Drops the first row and column of an image, as networks converted from Caffe need.
struct PoolHelper {
  static constexpr std::string_view kType = "PoolHelper";
  Value build(VertexContext& context, Value x) const;
};

/// [batch, c, h, w] -> [batch, c * block^2, h / block, w / block], in the order of PyTorch's
/// PixelUnshuffle: channel, then row, then column within the block.
struct SpaceToDepth {
  static constexpr std::string_view kType = "SpaceToDepth";
  int64_t block = 2;

  void fields(auto& visit) { visit("block", block); }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
