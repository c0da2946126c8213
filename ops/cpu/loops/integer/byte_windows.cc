#include "weft/ops/cpu/loops/integer/byte_windows.h"

#include <algorithm>
#include <cstring>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/integer/byte_windows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/integer/dot.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

// These write whole vectors.

HWY_INLINE void copy_vectors(const uint8_t* from, int64_t count, uint8_t* to) {
  // Half a vector crosses fewer cache lines.
  if (const hn::Half<ByteTag> half; count <= 2 * kLanes)
    return hn::StoreU(hn::LoadU(half, from), half, to);
  hn::StoreU(hn::LoadU(ByteTag(), from), ByteTag(), to);
  for (int64_t at = 4 * kLanes; at < count; at += 4 * kLanes)
    hn::StoreU(hn::LoadU(ByteTag(), from + at), ByteTag(), to + at);
}

/// It reads nothing from `limit` on.
HWY_INLINE void copy_run(const uint8_t* from, const uint8_t* limit, int64_t count, uint8_t* to) {
  if (limit - from < count + 4 * kLanes) return static_cast<void>(std::memcpy(to, from, count));
  copy_vectors(from, count, to);
}

HWY_INLINE void fill_run(uint8_t filler, int64_t count, uint8_t* to) {
  for (int64_t at = 0; at < count; at += 4 * kLanes)
    hn::StoreU(hn::Set(ByteTag(), filler), ByteTag(), to + at);
}

void gather_bytes(const ByteWindows& given, const uint8_t* x, int64_t taken, uint8_t filler,
                  int64_t first, int64_t count, uint8_t* rows, int64_t step,
                  const uint8_t** places) {
  const auto [deep, down, across] = given.axes;
  const int64_t channels = given.channels;
  const int64_t line_bytes = across.input * channels;
  const int64_t run = across.kernel * taken;
  const bool is_one_run = taken == channels && across.dilation == 1;
  const WholeWindows whole(across);
  // A line of the result at a time, and for that one line of the windows.
  for (int64_t done = 0; done < count;) {
    const int64_t line = (first + done) / across.output;
    const int64_t begin = (first + done) % across.output;
    const int64_t end = std::min(across.output, begin + count - done);
    const int64_t plane = line / down.output;
    const uint8_t* const image = x + plane / deep.output * deep.input * down.input * line_bytes;
    const uint8_t* const limit = image + deep.input * down.input * line_bytes - (channels - taken);
    const Reach planes(deep, plane % deep.output);
    const Reach lines(down, line % down.output);
    const bool has_whole_lines = is_one_run && deep.kernel == 1 && planes.end > planes.begin &&
                                 lines.end - lines.begin == down.kernel;
    const int64_t first_line = (planes.start * down.input + lines.start) * line_bytes;
    const int64_t line_step = down.dilation * line_bytes;
    for (int64_t cell = begin; cell < end; ++cell, ++done) {
      uint8_t* to = rows + done * step;
      const int64_t start = cell * across.stride - across.before;
      const int64_t corner = first_line + start * channels;
      const bool is_whole = has_whole_lines && cell >= whole.begin && cell < whole.end;
      if (places != nullptr) {
        for (int64_t y = 0; y < deep.kernel * down.kernel; ++y)
          *places++ = is_whole ? image + corner + y * line_step : to + y * run;
        if (is_whole) continue;
      }
      if (is_whole && corner + (down.kernel - 1) * line_step + run + 4 * kLanes <= limit - image) {
        for (int64_t y = 0; y < down.kernel; ++y)
          copy_vectors(image + corner + y * line_step, run, to + y * run);
        continue;
      }
      for (int64_t z = 0; z < deep.kernel; ++z) {
        for (int64_t y = 0; y < down.kernel; ++y, to += run) {
          if (z < planes.begin || z >= planes.end || y < lines.begin || y >= lines.end) {
            fill_run(filler, run, to);
            continue;
          }
          const uint8_t* const from = image + ((planes.start + z * deep.dilation) * down.input +
                                               lines.start + y * down.dilation) *
                                                  line_bytes;
          if (is_one_run && cell >= whole.begin && cell < whole.end) {
            copy_run(from + start * channels, limit, run, to);
            continue;
          }
          for (int64_t i = 0; i < across.kernel; ++i) {
            const int64_t at = start + i * across.dilation;
            at < 0 || at >= across.input
                ? fill_run(filler, taken, to + i * taken)
                : copy_run(from + at * channels, limit, taken, to + i * taken);
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(gather_bytes);

void ByteWindows::gather(const uint8_t* x, int64_t taken, uint8_t filler, int64_t first,
                         int64_t count, uint8_t* rows, int64_t step, const uint8_t** places) const {
  WEFT_DISPATCH(gather_bytes)(*this, x, taken, filler, first, count, rows, step, places);
}

}  // namespace weft::internal
#endif
