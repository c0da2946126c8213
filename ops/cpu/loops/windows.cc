#include "weft/ops/cpu/loops/windows.h"

#include <algorithm>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/windows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

static_assert(kLanes <= WindowShape::kSlack);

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

/// Neighbouring windows without padding or gaps, of which the first starts at `cells`.
HWY_INLINE float* append_whole_windows(const WindowShape& shape, const float* cells, int64_t count,
                                       float* to) {
  const int64_t row_floats = shape.across.kernel * shape.channels;
  const int64_t row_step = shape.down.dilation * shape.across.input * shape.channels;
  const int64_t window_step = shape.across.stride * shape.channels;
  const int64_t rows = shape.down.kernel;
  for (; count > 0; --count, cells += window_step) {
    for (int64_t row = 0; row < rows; ++row, to += row_floats) {
      for (WholeLanes lanes{0}; lanes.offset < row_floats; lanes.offset += kLanes)
        lanes.store(lanes.load(cells + row * row_step), to);
    }
  }
  return to;
}

void gather(const WindowShape shape, const float* x, int64_t first, int64_t count, float* windows) {
  const int64_t channels = shape.channels;
  const int64_t line_floats = shape.across.input * channels;
  const int64_t row_floats = shape.across.kernel * channels;
  const WholeWindows inside(shape.across);
  // Copying whole vectors reads past a window's end, which must stay within the line.
  const int64_t whole_end =
      inside.end -
      (row_floats % kLanes == 0 ? 0 : (kLanes - 1) / (shape.across.stride * channels) + 1);
  for (int64_t line = first / shape.across.output, column = first % shape.across.output; count > 0;
       ++line, column = 0) {
    const float* const image = x + line / shape.down.output * shape.down.input * line_floats;
    const float* const image_end = image + shape.down.input * line_floats;
    const Reach down(shape.down, line % shape.down.output);
    const bool is_plain = down.end - down.begin == shape.down.kernel && shape.across.dilation == 1;
    for (; column < shape.across.output && count > 0; ++column, --count) {
      if (const int64_t run = std::min(count, whole_end - column);
          is_plain && column >= inside.begin && run > 0) {
        windows = append_whole_windows(
            shape,
            image + down.start * line_floats +
                (column * shape.across.stride - shape.across.before) * channels,
            run, windows);
        column += run - 1;
        count -= run - 1;
        continue;
      }
      const Reach across(shape.across, column);
      const int64_t kept = across.end - across.begin;
      const int64_t run = shape.across.dilation == 1 ? kept : std::min<int64_t>(kept, 1);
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

HWY_INLINE void add_run(const float* from, int64_t count, float* to) {
  for_each_vector(count, [&](auto lanes) HWY_ATTR {
    lanes.store(hn::Add(lanes.load(from), lanes.load(to)), to);
  });
}

void scatter(const WindowShape shape, const float* windows, int64_t first, int64_t count,
             float* x) {
  const int64_t channels = shape.channels;
  const int64_t line_floats = shape.across.input * channels;
  const int64_t row_floats = shape.across.kernel * channels;
  for (int64_t line = first / shape.across.output, column = first % shape.across.output; count > 0;
       ++line, column = 0) {
    float* const image = x + line / shape.down.output * shape.down.input * line_floats;
    const Reach down(shape.down, line % shape.down.output);
    const int64_t end = std::min(shape.across.output, column + count);
    for (count -= end - column; column < end; ++column, windows += shape.window_floats()) {
      const Reach across(shape.across, column);
      const int64_t run = shape.across.dilation == 1 ? across.end - across.begin : 1;
      for (int64_t row = down.begin; row < down.end; ++row) {
        float* const cells = image + (down.start + row * shape.down.dilation) * line_floats;
        for (int64_t cell = across.begin; cell < across.end; cell += run)
          add_run(windows + row * row_floats + cell * channels, run * channels,
                  cells + (across.start + cell * shape.across.dilation) * channels);
      }
    }
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(gather);
HWY_EXPORT(scatter);

void gather_windows(const WindowShape& shape, const float* x, int64_t first, int64_t count,
                    float* windows) {
  WEFT_DISPATCH(gather)(shape, x, first, count, windows);
}

void scatter_windows(const WindowShape& shape, const float* windows, int64_t first, int64_t count,
                     float* x) {
  WEFT_DISPATCH(scatter)(shape, windows, first, count, x);
}

}  // namespace weft::internal
#endif
