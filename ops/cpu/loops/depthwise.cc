#include "weft/ops/cpu/loops/depthwise.h"

#include <algorithm>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/depthwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
#include "weft/ops/cpu/loops/tile.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

/// Neighbouring windows of a line that have the same cells inside the input.
struct Windows {
  /// At the first such cell of the first window.
  const float* x;
  const float* weight;
  int64_t rows;
  int64_t cells;
  float* y;
  Matrix residual;
};

template <int Count>
HWY_NOINLINE void convolve_windows(const WindowShape& shape, const Windows& given,
                                   const Finish& finish) {
  const Windows windows = given;
  const int64_t channels = shape.channels;
  const int64_t window_step = shape.across.stride * channels;
  const int64_t cell_step = shape.across.dilation * channels;
  const int64_t row_step = shape.down.dilation * shape.across.input * channels;
  const int64_t weight_row_step = shape.across.kernel * channels;
  const float* const bias = finish.bias;
  const Vector low = splat(finish.low);
  const Vector high = splat(finish.high);
  for_each_vector(channels, [&](auto lanes) HWY_ATTR __attribute__((always_inline)) {
    Vector sums[Count];
    HWY_UNROLL(8)
    for (Vector& sum : sums) sum = bias != nullptr ? lanes.load(bias) : splat(0);
    for (int64_t row = 0; row < windows.rows; ++row) {
      const float* x = windows.x + row * row_step;
      const float* weight = windows.weight + row * weight_row_step;
      for (int64_t cell = windows.cells; cell > 0; --cell, x += cell_step, weight += channels) {
        const Vector factor = lanes.load(weight);
        HWY_UNROLL(8)
        for (int i = 0; i < Count; ++i)
          sums[i] = hn::MulAdd(factor, lanes.load(x + i * window_step), sums[i]);
      }
    }
    HWY_UNROLL(8)
    for (int i = 0; i < Count; ++i) {
      if (windows.residual.data != nullptr)
        sums[i] = hn::Add(sums[i], lanes.load(windows.residual.from(i, 0).data));
      lanes.store(clamp(sums[i], low, high), windows.y + i * channels);
    }
  });
}

constexpr std::array kWindowRuns = {convolve_windows<1>, convolve_windows<2>, convolve_windows<3>,
                                    convolve_windows<4>, convolve_windows<5>, convolve_windows<6>};

/// `line` is at the line's first cell, and has all the cells of a window.
void convolve_any_line(const WindowShape& shape, const Windows& line, const Finish& finish) {
  const WholeWindows whole(shape.across);
  for (int64_t column = 0, count = 0; column < shape.across.output; column += count) {
    const Reach across(shape.across, column);
    count = column >= whole.begin && column < whole.end
                ? std::min(whole.end - column, std::ssize(kWindowRuns))
                : 1;
    const Windows windows{
        line.x + (across.start + across.begin * shape.across.dilation) * shape.channels,
        line.weight + across.begin * shape.channels,
        line.rows,
        across.end - across.begin,
        line.y + column * shape.channels,
        line.residual.from(column, 0)};
    kWindowRuns[count - 1](shape, windows, finish);
  }
}

/// The usual kernel, whose weights fit in registers while it slides along the line.
constexpr int kSmallSide = 3;

template <int Rows>
HWY_NOINLINE HWY_FLATTEN void convolve_small_line(const WindowShape& shape, const Windows& line,
                                                  const Finish& finish) {
  const int64_t channels = shape.channels;
  const WindowShape::Axis across = shape.across;
  const WholeWindows whole(across);
  const int64_t window_step = across.stride * channels;
  const int64_t cell_step = across.dilation * channels;
  const int64_t row_step = shape.down.dilation * across.input * channels;
  const Vector low = splat(finish.low);
  const Vector high = splat(finish.high);
  for_each_vector(channels, [&](auto lanes) HWY_ATTR {
    const Vector bias = finish.bias != nullptr ? lanes.load(finish.bias) : splat(0);
    Vector weights[Rows * kSmallSide];
    HWY_UNROLL(9)
    for (int i = 0; i < Rows * kSmallSide; ++i) weights[i] = lanes.load(line.weight + i * channels);

    const float* rows[Rows];
    HWY_UNROLL(3)
    for (int row = 0; row < Rows; ++row)
      rows[row] = line.x + row * row_step - across.before * channels + lanes.offset;
    float* y = line.y + lanes.offset;
    lanes.offset = 0;
    const auto convolve = [&](const auto& is_inside) HWY_ATTR {
      Vector sum = bias;
      HWY_UNROLL(3)
      for (int row = 0; row < Rows; ++row) {
        HWY_UNROLL(3)
        for (int cell = 0; cell < kSmallSide; ++cell) {
          if (!is_inside(cell)) continue;
          sum = hn::MulAdd(weights[row * kSmallSide + cell],
                           lanes.load(rows[row] + cell * cell_step), sum);
        }
        rows[row] = opaque(rows[row] + window_step);
      }
      lanes.store(clamp(sum, low, high), y);
      y += channels;
    };
    const auto convolve_edge = [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t window = begin; window < end; ++window) {
        convolve([&](int cell) {
          const int64_t place = window * across.stride - across.before + cell * across.dilation;
          return place >= 0 && place < across.input;
        });
      }
    };
    convolve_edge(0, whole.begin);
    for (int64_t window = whole.begin; window < whole.end; ++window)
      convolve([](int) { return true; });
    convolve_edge(whole.end, across.output);
  });
}

constexpr std::array kSmallLines = {convolve_small_line<1>, convolve_small_line<2>,
                                    convolve_small_line<3>};

void depthwise(const WindowShape& shape, const DepthwiseOperands& operands, int64_t begin,
               int64_t end) {
  const int64_t channels = shape.channels;
  const Finish& finish = operands.finish;
  for (int64_t index = begin; index < end; ++index) {
    const Reach down(shape.down, index % shape.down.output);
    const int64_t top = index / shape.down.output * shape.down.input + down.start +
                        down.begin * shape.down.dilation;
    const int64_t first = index * shape.across.output;
    const Windows line{operands.x + top * shape.across.input * channels,
                       operands.weight + down.begin * shape.across.kernel * channels,
                       down.end - down.begin,
                       shape.across.kernel,
                       operands.y + first * channels,
                       finish.residual.from(first, 0)};
    const bool is_small = line.cells == kSmallSide && line.rows > 0 && line.rows <= kSmallSide &&
                          line.residual.data == nullptr;
    (is_small ? kSmallLines[line.rows - 1] : convolve_any_line)(shape, line, finish);
    if (finish.num_steps > 0)
      finish_steps(finish.from(first, 0), line.y, channels, shape.across.output, channels);
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(depthwise);

void convolve_depthwise(const WindowShape& shape, const DepthwiseOperands& operands, int64_t begin,
                        int64_t end) {
  WEFT_DISPATCH(depthwise)(shape, operands, begin, end);
}

}  // namespace weft::internal
#endif
