#include "weft/ops/internal/loops/softmax.h"

#include <cmath>
#include <limits>

// clang-format off
#include "weft/core/internal/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/internal/loops/softmax.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
#include "weft/ops/internal/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE float total(Vector sums) { return hn::ReduceSum(FloatTag(), sums); }

/// NaN if the row holds one, which Highway's maximum and exponential would both drop.
HWY_INLINE float row_maximum(const float* x, int64_t columns) {
  Vector peak = splat(-kInfinity);
  auto has_nan = hn::MaskFalse(FloatTag());
  for_each_vector(columns, [&](auto lanes) HWY_ATTR {
    const Vector value = lanes.within(lanes.load(x), peak);
    has_nan = hn::Or(has_nan, hn::IsNaN(value));
    peak = hn::Max(peak, value);
  });
  return hn::AllFalse(FloatTag(), has_nan) ? hn::ReduceMax(FloatTag(), peak) : std::nanf("");
}

void forward(const SoftmaxRows& shape, const float* x, float* y) {
  const int64_t columns = shape.columns;
  const bool logarithmic = shape.logarithmic;
  for (int64_t row = 0; row < shape.rows; ++row, x += columns, y += columns) {
    const float peak = row_maximum(x, columns);
    Vector sums = splat(0);
    for_each_vector(columns, [&](auto lanes) HWY_ATTR {
      const Vector shifted = hn::Sub(lanes.load(x), splat(peak));
      const Vector power = hn::Exp(FloatTag(), shifted);
      sums = hn::Add(sums, lanes.within(power, splat(0)));
      lanes.store(logarithmic ? shifted : power, y);
    });
    const float sum = std::isfinite(peak) ? total(sums) : std::nanf("");
    const Vector scale = splat(logarithmic ? 1 : 1 / sum);
    const Vector shift = splat(logarithmic ? -std::log(sum) : 0);
    for_each_vector(columns, [&](auto lanes) HWY_ATTR {
      lanes.store(hn::MulAdd(lanes.load(y), scale, shift), y);
    });
  }
}

void backward(const SoftmaxRows& shape, const float* y, const float* g, float* result) {
  const int64_t columns = shape.columns;
  const bool logarithmic = shape.logarithmic;
  for (int64_t row = 0; row < shape.rows; ++row, y += columns, g += columns, result += columns) {
    Vector sums = splat(0);
    for_each_vector(columns, [&](auto lanes) HWY_ATTR {
      sums = hn::MulAdd(lanes.load(g), logarithmic ? splat(1) : lanes.load(y), sums);
    });
    const Vector sum = splat(total(sums));
    for_each_vector(columns, [&](auto lanes) HWY_ATTR {
      const Vector out = lanes.load(y);
      lanes.store(logarithmic ? hn::NegMulAdd(hn::Exp(FloatTag(), out), sum, lanes.load(g))
                              : hn::Mul(out, hn::Sub(lanes.load(g), sum)),
                  result);
    });
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void softmax_rows(const SoftmaxRows& shape, const float* x, float* y) {
  WEFT_DISPATCH(forward)(shape, x, y);
}

void softmax_backward_rows(const SoftmaxRows& shape, const float* y, const float* gradient,
                           float* result) {
  WEFT_DISPATCH(backward)(shape, y, gradient, result);
}

}  // namespace weft::internal
#endif
