// Pooling. With one spatial axis it takes sequences, [batch, time, features], and skips masked
// steps. With two or three it takes [batch, channels, spatial...].
#pragma once

#include <array>
#include <string_view>

#include "weft/graph/vertex.h"
#include "weft/ops/window.h"

namespace weft {

/// The largest cell of each window; NaN if it holds one.
template <int kAxes>
struct MaxPool {
  static constexpr std::string_view kType =
      std::array{"MaxPool1d", "MaxPool2d", "MaxPool3d"}[kAxes - 1];
  Extent kernel = 2;
  /// By default the kernel.
  Extent stride;
  Padding padding;
  Extent dilation = 1;
  /// Keeps a last window that hangs over the end.
  bool ceil_mode = false;

  void fields(auto& visit) {
    visit("kernel", kernel);
    visit("stride", stride);
    visit("padding", padding);
    visit("dilation", dilation);
    visit("ceil_mode", ceil_mode);
  }
  Value build(VertexContext& context, Value x) const;
};

using MaxPool1d = MaxPool<1>;
using MaxPool2d = MaxPool<2>;
using MaxPool3d = MaxPool<3>;

/// The mean of each window.
template <int kAxes>
struct AveragePool {
  static constexpr std::string_view kType =
      std::array{"AveragePool1d", "AveragePool2d", "AveragePool3d"}[kAxes - 1];
  Extent kernel = 2;
  /// By default the kernel.
  Extent stride;
  Padding padding;
  bool ceil_mode = false;
  /// Whether padded cells count in the divisor.
  bool count_padding = true;

  void fields(auto& visit) {
    visit("kernel", kernel);
    visit("stride", stride);
    visit("padding", padding);
    visit("ceil_mode", ceil_mode);
    visit("count_padding", count_padding);
  }
  Value build(VertexContext& context, Value x) const;
};

using AveragePool1d = AveragePool<1>;
using AveragePool2d = AveragePool<2>;
using AveragePool3d = AveragePool<3>;

// These reduce [batch, channels, spatial...] or [batch, time, channels] to [batch, channels].
// A sequence with no step present gives zeros.

struct GlobalAveragePool {
  static constexpr std::string_view kType = "GlobalAveragePool";
  Value build(VertexContext& context, Value x) const;
};

struct GlobalMaxPool {
  static constexpr std::string_view kType = "GlobalMaxPool";
  Value build(VertexContext& context, Value x) const;
};

}  // namespace weft
