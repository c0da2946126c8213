// Rescale: keeps a network's own numbers near 1, whatever the units of its inputs and targets.
#pragma once

#include <string_view>
#include <vector>

#include "weft/graph/vertex.h"

namespace weft::internal {

/// x * factors + offsets, with one of each or one per feature. As part of the graph it also reaches
/// those who run an exported model elsewhere.
struct Rescale {
  static constexpr std::string_view kType = "weft.Rescale";
  std::vector<double> factors;
  std::vector<double> offsets;

  void fields(auto& visit) {
    visit("factors", factors);
    visit("offsets", offsets);
  }
  Value build(VertexContext&, Value x) const { return apply(x); }

  Value apply(Value x) const;
  Rescale inverse() const;
};

}  // namespace weft::internal
