// The heavy ops of neural networks, all on f32. Those with a window take [batch, channels] followed
// by one to three spatial axes.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/ops/value.h"
#include "weft/ops/window.h"

namespace weft {

/// NumPy's matrix product, for operands of two or more axes. It also takes f64 and i64, slowly.
Value matmul(Value left, Value right);
/// `x` [..., in] times the transpose of `weight` [out, in], plus `bias` [out].
Value linear(Value x, Value weight, std::optional<Value> bias = {});

/// Cross-correlation with `weight` [out, in / groups, kernel...], plus `bias` [out].
Value convolve(Value x, Value weight, std::optional<Value> bias = {}, const Window& window = {},
               int64_t groups = 1);
/// The adjoint of `convolve`, with `weight` [in, out / groups, kernel...]. Same padding gives
/// input * stride outputs. `output_padding` adds outputs at the end of each axis.
Value convolve_transposed(Value x, Value weight, std::optional<Value> bias = {},
                          const Window& window = {}, int64_t groups = 1,
                          const Extent& output_padding = 0);

/// With `ceil_mode` a last window may hang over the end, if it starts before the end padding.
/// A window that holds NaN gives NaN. The first of equal maxima gets the gradient.
Value max_pool(Value x, const Extent& kernel, const Window& window, bool ceil_mode = false);
/// `count_padding` says whether padded cells count in the divisor.
Value average_pool(Value x, const Extent& kernel, const Window& window, bool ceil_mode = false,
                   bool count_padding = true);

/// One number per channel each.
struct ChannelStatistics {
  Value mean;
  Value variance;
};

/// What `batch_norm_training` gives.
struct BatchNormalized {
  Value result;
  /// The running statistics, moved towards the batch's mean and unbiased variance.
  ChannelStatistics running;
};

/// Normalises each channel (axis 1) by the given statistics, then scales and shifts it.
Value batch_norm(Value x, Value scale, Value shift, const ChannelStatistics& statistics,
                 double epsilon);
/// The same by the statistics of the batch, which make up the share `momentum` of the new running
/// ones. With only one value per channel it uses the running ones, and keeps them.
BatchNormalized batch_norm_training(Value x, Value scale, Value shift,
                                    const ChannelStatistics& running, double momentum,
                                    double epsilon);
/// Normalises the last axis, then applies `scale` and `shift`, which have that axis's size.
Value layer_norm(Value x, Value scale, Value shift, double epsilon);

}  // namespace weft
