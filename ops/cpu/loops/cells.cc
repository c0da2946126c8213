#include "weft/ops/cpu/loops/cells.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/cells.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

void rectify_loop(CellRun x, const float* scale, const float* shift, float* y) {
  for (; x.count > 0; --x.count, x.data += x.pitch, y += x.channels) {
    for_each_vector(x.channels, [&](auto lanes) HWY_ATTR {
      const Vector value = hn::MulAdd(lanes.load(x.data), lanes.load(scale), lanes.load(shift));
      lanes.store(hn::IfThenZeroElse(hn::Le(value, splat(0)), value), y);
    });
  }
}

void blend_loop(CellRun x, const BlendTap* taps, int64_t num_taps, float* y, int64_t y_pitch) {
  const int64_t tap_step = x.pitch == 0 ? num_taps : 0;
  for (; x.count > 0; --x.count, x.data += x.pitch, taps += tap_step, y += y_pitch) {
    for_each_vector(x.channels, [&](auto lanes) HWY_ATTR {
      Vector sum = hn::Mul(lanes.load(x.data + taps[0].offset), splat(taps[0].weight));
      for (int64_t i = 1; i < num_taps; ++i)
        sum = hn::MulAdd(lanes.load(x.data + taps[i].offset), splat(taps[i].weight), sum);
      lanes.store(sum, y);
    });
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(rectify_loop);
HWY_EXPORT(blend_loop);

void rectify_cells(const CellRun& x, const float* scale, const float* shift, float* y) {
  WEFT_DISPATCH(rectify_loop)(x, scale, shift, y);
}

void blend_cells(const CellRun& x, const BlendTap* taps, int64_t num_taps, float* y,
                 int64_t y_pitch) {
  WEFT_DISPATCH(blend_loop)(x, taps, num_taps, y, y_pitch);
}

}  // namespace weft::internal
#endif
