#include "weft/graph/vertices/pooling.h"

#include <limits>

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

namespace {

constexpr double kLowest = -std::numeric_limits<double>::infinity();

/// The axes between the batch and the channels of a sequence, or after both of an image.
std::vector<int64_t> pooled_axes(VertexContext& context, Value x) {
  require_rank(x.type(), 3);
  if (x.rank() == 3) context.require_whole_sequence();
  if (x.rank() > 3) refuse_mask(x);
  std::vector<int64_t> axes = axes_except(x, feature_axis(x));
  axes.erase(axes.begin());
  return axes;
}

/// Per example, how many steps are present: f32 [batch, 1].
Value count_present(Value x) { return sum(cast(mask_or_ones(x), x.dtype()), {1}, true); }

}  // namespace

template <int kAxes>
Value MaxPool<kAxes>::build(VertexContext& context, Value x) const {
  if (kAxes == 1) context.require_whole_sequence();
  const Window window{stride.values.empty() ? kernel : stride, padding, dilation};
  const Value y = with_channels_first(fill_masked(x, kLowest), kAxes, [&](Value input) {
    return max_pool(input, kernel, window, ceil_mode);
  });
  const std::optional<Value> mask = slide_mask(x, y, kernel, window, ceil_mode);
  // Once exported, a window of nothing but padding may give the lowest finite number instead.
  return (mask ? where(y <= std::numeric_limits<float>::lowest(), 0, y) : y).with_mask(mask);
}

template <int kAxes>
Value AveragePool<kAxes>::build(VertexContext& context, Value x) const {
  if (kAxes == 1) context.require_whole_sequence();
  if (ceil_mode && count_padding) refuse_mask(x);
  const Window window{stride.values.empty() ? kernel : stride, padding};
  const auto pool = [&](Value values) {
    return with_channels_first(values, kAxes, [&](Value input) {
      return average_pool(input, kernel, window, ceil_mode, count_padding);
    });
  };
  Value y = pool(fill_masked(x));
  const std::optional<Value> mask = slide_mask(x, y, kernel, window, ceil_mode);
  if (mask && !count_padding) {
    const Value present = pool(cast(spread_mask(mask_or_ones(x), x), x.dtype()));
    y = y / where(present > 0, present, 1);
  }
  return y.with_mask(mask);
}

template struct MaxPool<1>;
template struct MaxPool<2>;
template struct MaxPool<3>;
template struct AveragePool<1>;
template struct AveragePool<2>;
template struct AveragePool<3>;

Value GlobalAveragePool::build(VertexContext& context, Value x) const {
  const std::vector<int64_t> axes = pooled_axes(context, x);
  if (!x.mask()) return mean(x, axes);
  return (sum(fill_masked(x), axes) / maximum(count_present(x), 1)).with_mask({});
}

Value GlobalMaxPool::build(VertexContext& context, Value x) const {
  const Value peak = max(fill_masked(x, kLowest), pooled_axes(context, x));
  return (x.mask() ? where(count_present(x) > 0, peak, 0) : peak).with_mask({});
}

}  // namespace weft
