#include "weft/ops/cpu/loops/pooling.h"

#include <algorithm>
#include <limits>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/pooling.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

struct PoolWindow {
  /// Calls `visit(offset)` for each cell, in row-major order.
  template <typename Visit>
  HWY_INLINE void for_each_cell(const Visit& visit) const {
    if (counts[0] == 1 && counts[1] == 3 && counts[2] == 3) {
      HWY_UNROLL(9)
      for (int cell = 0; cell < 9; ++cell) visit(first + cell / 3 * steps[1] + cell % 3 * steps[2]);
      return;
    }
    for (int64_t i = 0; i < counts[0]; ++i) {
      for (int64_t j = 0; j < counts[1]; ++j) {
        const int64_t row = first + i * steps[0] + j * steps[1];
        for (int64_t k = 0; k < counts[2]; ++k) visit(row + k * steps[2]);
      }
    }
  }

  int64_t first;
  std::array<int64_t, 3> counts;
  std::array<int64_t, 3> steps;
  float divisor;
  /// The offset of its result.
  int64_t output;
};

template <typename Visit>
HWY_INLINE void for_each_window(const PoolShape& shape, int64_t begin, int64_t end,
                                const Visit& visit) {
  const auto& [depth, height, width] = shape.axes;
  const int64_t rows = std::ssize(height.windows);
  int64_t output = begin * std::ssize(width.windows) * shape.result_pitch;
  for (int64_t line = begin; line < end; ++line) {
    const int64_t image = line / shape.lines_per_image() * shape.image_floats;
    const PoolShape::Cells deep = depth.windows[line / rows % std::ssize(depth.windows)];
    const PoolShape::Cells high = height.windows[line % rows];
    for (const PoolShape::Cells& wide : width.windows) {
      visit(PoolWindow{image + deep.offset + high.offset + wide.offset,
                       {deep.count, high.count, wide.count},
                       {depth.step, height.step, width.step},
                       static_cast<float>(deep.divisor * high.divisor * wide.divisor),
                       output});
      output += shape.result_pitch;
    }
  }
}

/// Several vectors at once pay for walking the window, and do not wait for each other. A maximum
/// may drop NaN, but a sum of magnitudes keeps it.
template <int Vectors, typename Lanes>
HWY_INLINE void max_of_window(const PoolWindow& window, Lanes lanes, const float* x, float* y) {
  std::array<Vector, Vectors> peaks;
  std::array<Vector, Vectors> sums;
  peaks.fill(splat(-std::numeric_limits<float>::infinity()));
  sums.fill(splat(0));
  window.for_each_cell([&](int64_t cell) HWY_ATTR {
    HWY_UNROLL(4)
    for (int i = 0; i < Vectors; ++i) {
      const Vector value = lanes.load(x + cell + i * kLanes);
      peaks[i] = hn::Max(value, peaks[i]);
      sums[i] = hn::Add(sums[i], hn::Abs(value));
    }
  });
  HWY_UNROLL(4)
  for (int i = 0; i < Vectors; ++i) {
    lanes.store(hn::IfThenElse(hn::IsNaN(sums[i]), sums[i], peaks[i]),
                y + window.output + i * kLanes);
  }
}

HWY_FLATTEN void max_lines(const PoolShape& shape, const float* x, float* y, int64_t begin,
                           int64_t end) {
  const int64_t channels = shape.channels;
  for_each_window(shape, begin, end, [&](const PoolWindow window) HWY_ATTR {
    int64_t done = 0;
    for (; done + 4 * kLanes <= channels; done += 4 * kLanes)
      max_of_window<4>(window, WholeLanes{done}, x, y);
    for (; done + 2 * kLanes <= channels; done += 2 * kLanes)
      max_of_window<2>(window, WholeLanes{done}, x, y);
    for_each_vector(channels - done, [&](auto lanes) HWY_ATTR {
      max_of_window<1>(window, lanes, x + done, y + done);
    });
  });
}

void average_lines(const PoolShape& shape, const float* x, float* y, int64_t begin, int64_t end) {
  for_each_window(shape, begin, end, [&](const PoolWindow window) HWY_ATTR {
    for_each_vector(shape.channels, [&](auto lanes) HWY_ATTR {
      Vector sum = splat(0);
      window.for_each_cell([&](int64_t cell)
                               HWY_ATTR { sum = hn::Add(sum, lanes.load(x + cell)); });
      lanes.store(hn::Div(sum, splat(window.divisor)), y + window.output);
    });
  });
}

void pooling_gradient_loop(const PoolShape& shape, const PoolGradient& given, int64_t image) {
  const PoolGradient data = given;
  const bool is_max = shape.is_max;
  const int64_t lines = shape.lines_per_image();
  std::fill_n(data.x_gradient + image * shape.image_floats, shape.image_floats, 0.0F);
  for_each_window(shape, image * lines, (image + 1) * lines, [&](const PoolWindow window) HWY_ATTR {
    for_each_vector(shape.channels, [&](auto lanes) HWY_ATTR {
      const auto add = [&](int64_t cell, Vector share) HWY_ATTR {
        lanes.store(hn::Add(lanes.load(data.x_gradient + cell), share), data.x_gradient + cell);
      };
      Vector gradient = lanes.load(data.y_gradient + window.output);
      if (!is_max) {
        gradient = hn::Div(gradient, splat(window.divisor));
        return window.for_each_cell([&](int64_t cell) HWY_ATTR { add(cell, gradient); });
      }
      // The first cell that equals the maximum takes the gradient, and leaves none for the rest.
      const Vector peak = lanes.load(data.y + window.output);
      window.for_each_cell([&](int64_t cell) HWY_ATTR {
        const Vector value = lanes.load(data.x + cell);
        const auto wins = hn::Or(hn::Eq(value, peak), hn::IsNaN(value));
        add(cell, hn::IfThenElseZero(wins, gradient));
        gradient = hn::IfThenZeroElse(wins, gradient);
      });
    });
  });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(max_lines);
HWY_EXPORT(average_lines);
HWY_EXPORT(pooling_gradient_loop);

void pool_lines(const PoolShape& shape, const float* x, float* y, int64_t begin, int64_t end) {
  (shape.is_max ? WEFT_DISPATCH(max_lines) : WEFT_DISPATCH(average_lines))(shape, x, y, begin, end);
}

void pool_backward_image(const PoolShape& shape, const PoolGradient& data, int64_t image) {
  WEFT_DISPATCH(pooling_gradient_loop)(shape, data, image);
}

}  // namespace weft::internal
#endif
