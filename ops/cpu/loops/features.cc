#include "weft/ops/cpu/loops/features.h"

#include <cmath>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/features.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

HWY_INLINE float inverse_root_mean_square(const float* x, int64_t count, float epsilon) {
  const float mean =
      mean_of(count, [&](auto lanes) HWY_ATTR { return hn::Mul(lanes.load(x), lanes.load(x)); });
  return 1 / std::sqrt(mean + epsilon);
}

HWY_FLATTEN void rms_loop(const float* x, const float* scale, int64_t count, float epsilon,
                          float* y) {
  const Vector inverse = splat(inverse_root_mean_square(x, count, epsilon));
  for_each_vector(count, [&](auto lanes) HWY_ATTR {
    lanes.store(hn::Mul(hn::Mul(lanes.load(x), inverse), lanes.load(scale)), y);
  });
}

/// With n the normalised row and h the gradient of n, that of x is (h - n * mean(h * n)) / root.
HWY_FLATTEN void rms_gradient_loop(const float* x, const float* scale, const float* of_y,
                                   int64_t count, float epsilon, float* of_x) {
  const Vector inverse = splat(inverse_root_mean_square(x, count, epsilon));
  const auto n = [&](auto lanes) HWY_ATTR { return hn::Mul(lanes.load(x), inverse); };
  const auto h = [&](auto lanes) HWY_ATTR { return hn::Mul(lanes.load(of_y), lanes.load(scale)); };
  const Vector slope =
      splat(mean_of(count, [&](auto lanes) HWY_ATTR { return hn::Mul(h(lanes), n(lanes)); }));
  for_each_vector(count, [&](auto lanes) HWY_ATTR {
    lanes.store(hn::Mul(hn::NegMulAdd(n(lanes), slope, h(lanes)), inverse), of_x);
  });
}

HWY_FLATTEN void rotation_loop(const float* x, const float* turns, int64_t heads, int64_t half,
                               float sign, float* y) {
  for_each_vector(half, [&](auto lanes) HWY_ATTR {
    const Vector cosine = lanes.load(turns);
    const Vector sine = hn::Mul(lanes.load(turns + half), splat(sign));
    for (int64_t at = 0; at < 2 * half * heads; at += 2 * half) {
      const Vector first = lanes.load(x + at);
      const Vector second = lanes.load(x + at + half);
      lanes.store(hn::NegMulAdd(second, sine, hn::Mul(first, cosine)), y + at);
      lanes.store(hn::MulAdd(first, sine, hn::Mul(second, cosine)), y + at + half);
    }
  });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(rms_loop);
HWY_EXPORT(rms_gradient_loop);
HWY_EXPORT(rotation_loop);

void rms_normalize(const float* x, const float* scale, int64_t count, float epsilon, float* y) {
  WEFT_DISPATCH(rms_loop)(x, scale, count, epsilon, y);
}

void rms_normalize_backward(const float* x, const float* scale, const float* of_y, int64_t count,
                            float epsilon, float* of_x) {
  WEFT_DISPATCH(rms_gradient_loop)(x, scale, of_y, count, epsilon, of_x);
}

void rotate_pairs(const float* x, const float* turns, int64_t heads, int64_t half, float sign,
                  float* y) {
  WEFT_DISPATCH(rotation_loop)(x, turns, heads, half, sign, y);
}

}  // namespace weft::internal
#endif
