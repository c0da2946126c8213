// Pooling over windows, and over whole images.
#include <algorithm>
#include <limits>
#include <numeric>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/windows.h"

namespace weft::internal {
namespace {

struct Pool {
  explicit Pool(Call& call)
      : x(call.input(0)),
        window(read_window(call, x.rank() - 2)),
        kernel(Extent(call.integers("kernel_shape")).expand(x.rank() - 2, "kernel_shape", 1)),
        ceil_mode(call.flag("ceil_mode") && window.padding.mode == Padding::Valid) {}

  bool has_kernel(bool takes_bytes = false) const {
    const auto is_narrow = [&](const Extent& pads) {
      return std::ranges::equal(pads.values, kernel, std::less{});
    };
    const bool is_bytes = x.dtype() == DType::U8 || x.dtype() == DType::I8;
    return (x.dtype() == DType::F32 || (takes_bytes && is_bytes)) && x.rank() <= 5 &&
           is_narrow(window.padding.before) && is_narrow(window.padding.after);
  }
  Cells cells() const {
    return Cells(lay_window(spatial_sizes(x), integers(x, kernel), window, ceil_mode));
  }
  /// From one number per window.
  Value as_image(Value pooled, const Cells& cells) const {
    return reshape(pooled, sizes_of(x, 0, 2) + cells.output_sizes);
  }

  Value x;
  Window window;
  std::vector<int64_t> kernel;
  bool ceil_mode;
};

/// For each position of an image in row-major order, its position in column-major order.
Value column_major_positions(Value x) {
  SizeList reversed = sizes_of(x, 2, x.rank());
  std::ranges::reverse(reversed);
  std::vector<int64_t> order(reversed.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const Value area = count(x, 2, x.rank());
  return reshape(transpose(reshape(iota(area), reversed), order), {area});
}

Outputs max_pooling(Call& call) {
  const Pool pool(call);
  const Value x = pool.x;
  const bool counts_by_column = call.flag("storage_order");
  if (pool.has_kernel(true) && !call.wants(1))
    return max_pool(x, pool.kernel, pool.window, pool.ceil_mode);

  const Cells cells = pool.cells();
  const Value windows = cells.gather(
      x, constant(x, Tensor::full(x.dtype(), {}, -std::numeric_limits<double>::infinity())));
  const Value largest = max(windows, {3}, true);
  // Padding can equal the largest value, but never wins.
  const Value wins = cells.is_inside & (equal(windows, largest) | not_equal(windows, windows));
  const Value cell = position_of_extreme(cast(wins, DType::U8), 3, true);
  Value position = take_along(broadcast_to(cells.positions, sizes_of(windows)), cell, 3);
  if (counts_by_column) position = take(column_major_positions(x), position, 0);
  const Value plane = reshape(iota(count(x, 0, 2)), sizes_of(x, 0, 2) + SizeList{1, 1});
  return Values{pool.as_image(take_along(windows, cell, 3), cells),
                pool.as_image(plane * count(x, 2, x.rank()) + position, cells)};
}

Outputs average_pooling(Call& call) {
  const Pool pool(call);
  const bool counts_padding = call.flag("count_include_pad");
  if (pool.has_kernel())
    return average_pool(pool.x, pool.kernel, pool.window, pool.ceil_mode, counts_padding);
  const Cells cells = pool.cells();
  const Value divisor =
      sum(cast(counts_padding ? cells.is_padded : cells.is_inside, pool.x.dtype()), {1});
  return pool.as_image(sum(cells.gather(pool.x, scalar_like(pool.x, 0)), {3}) / divisor, cells);
}

Value norm(Call& call, Value x, const std::vector<int64_t>& axes) {
  const int64_t p = call.integer("p");
  if (p < 1) throw InvalidArgument("p cannot be ", p);
  return p == 2 ? root(sum(square(x), axes, true)) : pow(sum(pow(abs(x), p), axes, true), 1.0 / p);
}

Outputs norm_pooling(Call& call) {
  const Pool pool(call);
  const Cells cells = pool.cells();
  return pool.as_image(norm(call, cells.gather(pool.x, scalar_like(pool.x, 0)), {3}), cells);
}

std::vector<int64_t> spatial_axes(Value x) {
  require_rank(x.type(), 3);
  std::vector<int64_t> axes(x.rank() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return axes;
}

}  // namespace

Operators pooling_operators() {
  return {
      {"AveragePool", average_pooling},
      {"GlobalAveragePool",
       [](Call& call) { return mean(call.input(0), spatial_axes(call.input(0)), true); }},
      {"GlobalLpPool",
       [](Call& call) { return norm(call, call.input(0), spatial_axes(call.input(0))); }},
      {"GlobalMaxPool",
       [](Call& call) { return max(call.input(0), spatial_axes(call.input(0)), true); }},
      {"LpPool", norm_pooling},
      {"MaxPool", max_pooling},
  };
}

}  // namespace weft::internal
