#include "weft/ops/internal/loops/windows.h"

#include <algorithm>

// clang-format off
#include "weft/core/internal/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/internal/loops/windows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/internal/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

constexpr int64_t kLanes = hn::MaxLanes(FloatTag());
static_assert(kLanes <= WindowShape::kSlack);

/// The cells of a window that lie inside the input, along one axis.
struct Reach {
  Reach(const WindowShape::Axis& axis, int64_t output)
      : start(output * axis.stride - axis.before), end(axis.kernel) {
    while (begin < end && start + begin * axis.dilation < 0) ++begin;
    while (begin < end && start + (end - 1) * axis.dilation >= axis.input) --end;
  }

  /// Where the window's first cell would lie.
  int64_t start;
  int64_t begin = 0;
  int64_t end;
};

// These two write whole vectors, and what follows overwrites the excess. They return their end.

HWY_INLINE float* append_zeros(int64_t count, float* to) {
  for (WholeLanes lanes{0}; lanes.offset < count; lanes.offset += kLanes) lanes.store(splat(0), to);
  return to + count;
}

HWY_INLINE float* append(const float* from, int64_t count, const float* readable_end, float* to) {
  if (readable_end - from < count + kLanes) return std::copy_n(from, count, to);
  for (WholeLanes lanes{0}; lanes.offset < count; lanes.offset += kLanes)
    lanes.store(lanes.load(from), to);
  return to + count;
}

void gather(const WindowShape shape, const float* x, int64_t first, int64_t count, float* windows) {
  const int64_t channels = shape.channels;
  const int64_t line_floats = shape.across.input * channels;
  const int64_t row_floats = shape.across.kernel * channels;
  for (int64_t line = first / shape.across.output, column = first % shape.across.output; count > 0;
       ++line, column = 0) {
    const float* const image = x + line / shape.down.output * shape.down.input * line_floats;
    const float* const image_end = image + shape.down.input * line_floats;
    const Reach down(shape.down, line % shape.down.output);
    for (; column < shape.across.output && count > 0; ++column, --count) {
      const Reach across(shape.across, column);
      const int64_t inside = across.end - across.begin;
      const int64_t run = shape.across.dilation == 1 ? inside : std::min<int64_t>(inside, 1);
      windows = append_zeros(down.begin * row_floats, windows);
      const float* cells = image + (down.start + down.begin * shape.down.dilation) * line_floats +
                           across.start * channels;
      for (int64_t row = down.begin; row < down.end;
           ++row, cells += shape.down.dilation * line_floats) {
        if (run == shape.across.kernel) {
          windows = append(cells, row_floats, image_end, windows);
          continue;
        }
        windows = append_zeros(across.begin * channels, windows);
        for (int64_t cell = across.begin; cell < across.end; cell += run) {
          windows = append(cells + cell * shape.across.dilation * channels, run * channels,
                           image_end, windows);
        }
        windows = append_zeros((shape.across.kernel - across.end) * channels, windows);
      }
      windows = append_zeros((shape.down.kernel - down.end) * row_floats, windows);
    }
  }
}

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

void depthwise(const WindowShape& shape, const DepthwiseOperands& operands, int64_t begin,
               int64_t end) {
  const int64_t channels = shape.channels;
  const WindowShape::Axis& axis = shape.across;
  // The windows from here on hang over the end of the line.
  const int64_t room = axis.input + axis.before - (axis.kernel - 1) * axis.dilation;
  const int64_t inside_end = std::min(axis.output, room <= 0 ? 0 : (room - 1) / axis.stride + 1);
  for (int64_t line = begin; line < end; ++line) {
    const Reach down(shape.down, line % shape.down.output);
    const int64_t top =
        line / shape.down.output * shape.down.input + down.start + down.begin * shape.down.dilation;
    for (int64_t column = 0, count = 0; column < axis.output; column += count) {
      const Reach across(axis, column);
      count = across.start >= 0 && column < inside_end
                  ? std::min(inside_end - column, std::ssize(kWindowRuns))
                  : 1;
      const int64_t first = line * axis.output + column;
      const Windows windows{
          operands.x + (top * axis.input + across.start + across.begin * axis.dilation) * channels,
          operands.weight + (down.begin * axis.kernel + across.begin) * channels,
          down.end - down.begin,
          across.end - across.begin,
          operands.y + first * channels,
          operands.finish.residual.from(first, 0)};
      kWindowRuns[count - 1](shape, windows, operands.finish);
      if (operands.finish.num_steps > 0)
        finish_steps(operands.finish.from(first, 0), windows.y, channels, count, channels);
    }
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(gather);
HWY_EXPORT(depthwise);

void gather_windows(const WindowShape& shape, const float* x, int64_t first, int64_t count,
                    float* windows) {
  WEFT_DISPATCH(gather)(shape, x, first, count, windows);
}

void convolve_depthwise(const WindowShape& shape, const DepthwiseOperands& operands, int64_t begin,
                        int64_t end) {
  WEFT_DISPATCH(depthwise)(shape, operands, begin, end);
}

}  // namespace weft::internal
#endif
