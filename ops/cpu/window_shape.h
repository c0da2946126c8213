// A convolution's attributes in the terms of weft's loops.
#pragma once

#include <vector>

#include "weft/ops/cpu/loops/windows.h"
#include "weft/ops/ir/sliding.h"

namespace weft::internal {

/// `count` axes. An image with fewer gains leading ones of size 1.
inline std::vector<WindowShape::Axis> window_axes(const Shape& x, const Shape& weight,
                                                  const Attributes& attributes, size_t count) {
  std::vector<WindowShape::Axis> axes(count + 2 - x.rank());
  for (const SlidingAxis& axis :
       slide(to_sizes(x), {weight.begin() + 2, weight.end()}, attributes)) {
    axes.push_back({axis.input.number(), axis.output.number(), axis.kernel, axis.stride,
                    axis.dilation, axis.before});
  }
  return axes;
}

/// For one or two spatial axes. A sequence is an image of one row.
inline WindowShape window_shape(const Shape& x, const Shape& weight, const Attributes& attributes) {
  const std::vector<WindowShape::Axis> axes = window_axes(x, weight, attributes, 2);
  return {x[1], axes[0], axes[1]};
}

}  // namespace weft::internal
