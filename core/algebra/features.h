// Features: facts that some arrays can tell about themselves, through `ArrayAlgebra::get_feature`.
// A feature of your own needs only the same static `of`.
#pragma once

#include <optional>

#include "weft/core/array/array.h"

namespace weft {

/// Absent from a view that `seq` or `hyperslab` made.
struct StridesFeature {
  static std::optional<StridesFeature> of(const AnyArray auto& array) {
    const std::optional<Strides> found = array.dimensions().strides();
    return found ? std::optional(StridesFeature{*found}) : std::nullopt;
  }

  Strides strides;
};

/// Whether the elements lie without gaps, with the last or with the first axis varying fastest.
struct ContiguityFeature {
  static std::optional<ContiguityFeature> of(const AnyArray auto& array) {
    return ContiguityFeature{array.is_contiguous(), array.transpose().is_contiguous()};
  }

  bool row_major = false;
  bool column_major = false;
};

}  // namespace weft
