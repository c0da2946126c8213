// The arithmetic of a sliding window, for convolution and pooling.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/ops/attributes.h"
#include "weft/ops/value.h"
#include "weft/ops/window.h"

namespace weft::internal {

/// A window along one spatial axis.
struct SlidingAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;
  Size input = 1;
  Size output = 1;

  /// The cells from the window's first to its last.
  int64_t span() const { return (kernel - 1) * dilation + 1; }
};

/// Holds "strides", "dilations", "padding" (a Padding::Mode), "pads_before" and "pads_after".
Attributes window_attributes(const Window& window, Value x);

/// Lays the window over the spatial axes of `input`. A "ceil_mode" attribute is honoured.
/// Throws InvalidArgument if the window does not fit.
std::vector<SlidingAxis> slide(const Sizes& input, const std::vector<int64_t>& kernel,
                               const Attributes& attributes);

/// The axes of the convolution whose outputs have the spatial sizes of `output`.
std::vector<SlidingAxis> slide_back(const Sizes& output, const std::vector<int64_t>& kernel,
                                    const Attributes& attributes);

inline Sizes to_sizes(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace weft::internal
