// Sliding windows, for the converters of convolution and pooling.
#pragma once

#include <vector>

#include "weft/ops/window.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {

/// From the attributes "strides", "dilations", "pads" and "auto_pad", for `axes` spatial axes.
Window read_window(Call& call, int axes);

/// Where a window lies along one axis.
struct Sweep {
  /// i64 scalars.
  Value kernel;
  Value input;
  Value outputs;
  Value before;
  Value after;
  int64_t stride = 1;
  int64_t dilation = 1;
};

std::vector<Sweep> lay_window(const Values& input, const Values& kernel, const Window& window,
                              bool ceil_mode = false);

/// Every cell of every window, which lets gathers and scatters stand in for the kernels that take
/// only f32 and at most three spatial axes. Each tensor is [windows, cells].
struct Cells {
  explicit Cells(const std::vector<Sweep>& sweeps);

  /// [batch, channels, spatial...] -> [batch, channels, windows, cells].
  Value gather(Value x, Value fill) const;
  /// [batch, channels, windows, cells] -> [batch, channels, spatial...], summing where they
  /// overlap.
  Value scatter(Value cells) const;

  /// The position in the flattened input; 0 for a cell outside it.
  Value positions;
  Value is_inside;
  /// Whether it lies in the input or in its padding, and does not hang over the end.
  Value is_padded;
  SizeList input_sizes;
  SizeList output_sizes;
};

/// The sizes from axis 2 on.
Values spatial_sizes(Value x);
Values integers(Value neighbour, const std::vector<int64_t>& numbers);

}  // namespace weft::internal
