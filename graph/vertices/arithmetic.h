// Vertices that do fixed arithmetic. None has parameters.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"

namespace weft {

/// Converts to f32, as pixels given as bytes need before a Scale.
struct ToFloat {
  static constexpr std::string_view kType = "ToFloat";
  Value build(VertexContext& context, Value x) const;
};

/// x * factor.
struct Scale {
  static constexpr std::string_view kType = "Scale";
  double factor = 1;

  void fields(auto& visit) { visit("factor", factor); }
  Value build(VertexContext& context, Value x) const;
};

/// x + offset.
struct Shift {
  static constexpr std::string_view kType = "Shift";
  double offset = 0;

  void fields(auto& visit) { visit("offset", offset); }
  Value build(VertexContext& context, Value x) const;
};

/// Rounds to the nearest of the 256 numbers (q - zero) * scale, for q in 0..255. Between quantised
/// layers, the activation is then held as q. Gradients pass straight through, except where it
/// clamps.
struct Rounding {
  static constexpr std::string_view kType = "Rounding";
  double scale = 1;
  int64_t zero = 0;

  void fields(auto& visit) {
    visit("scale", scale);
    visit("zero", zero);
  }
  Value build(VertexContext& context, Value x) const;
};

/// The Euclidean distance between two inputs of one shape, per example: [batch, 1]. A distance
/// below `epsilon` passes no gradient.
struct L2Distance {
  static constexpr std::string_view kType = "L2Distance";
  double epsilon = 1e-8;

  void fields(auto& visit) { visit("epsilon", epsilon); }
  Value build(VertexContext& context, Value a, Value b) const;
};

/// x / max(norm, epsilon), with the L2 norm taken over `axes`, by default all but the batch.
struct L2Normalize {
  static constexpr std::string_view kType = "L2Normalize";
  std::vector<int64_t> axes;
  double epsilon = 1e-8;

  void fields(auto& visit) {
    visit("axes", axes);
    visit("epsilon", epsilon);
  }
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
