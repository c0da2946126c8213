// The window of a convolution or a pooling layer.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/core/shape.h"
#include "weft/ops/window.h"
#include "weft/serialization/dl4j/setting.h"

namespace weft::internal::dl4j {

/// One number for each of `axes`, from one for all or from a list. A layer with one axis lists two,
/// of which the second means nothing.
std::vector<int64_t> read_extent(const Setting& layer, std::string_view key, int axes);

struct SlidingWindow {
  SlidingWindow(const Setting& layer, int axes);

  /// The shape of a weight that has those two axes before the kernel's.
  Shape after(int64_t first, int64_t second) const;
  /// The same with them behind.
  Shape before(int64_t first, int64_t second) const;

  std::vector<int64_t> kernel;
  Extent stride;
  Padding padding;
  Extent dilation = 1;
};

}  // namespace weft::internal::dl4j
