#include "weft/ops/cpu/loops/finite.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/finite.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

bool scan(const float* values, int64_t count) {
  // Zero times a finite number is a zero, and NaN otherwise, so the bits show at the end.
  Vector bits = splat(0);
  for_each_vector(count, [&](auto lanes) HWY_ATTR {
    bits = hn::Or(bits, hn::Mul(lanes.load(values), splat(0)));
  });
  return hn::AllFalse(FloatTag(), hn::IsNaN(bits));
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(scan);

bool all_finite(const float* values, int64_t count) { return WEFT_DISPATCH(scan)(values, count); }

}  // namespace weft::internal
#endif
