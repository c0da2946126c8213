// The keys are taken a block at a time, and the sums so far are scaled down whenever a block holds
// a higher score. So no memory grows with their number.
#include "weft/ops/cpu/loops/one_query.h"

#include <algorithm>
#include <array>
#include <cmath>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/one_query.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

HWY_INLINE float score_of_key(const OneQuery& task, int64_t index) {
  const float* const key = task.keys + index * task.depth;
  Vector sums = splat(0);
  for_each_vector(task.depth, [&](auto lanes) HWY_ATTR {
    sums = hn::MulAdd(lanes.load(task.query), lanes.load(key), sums);
  });
  const float score = hn::ReduceSum(FloatTag(), sums) * task.scale;
  if (task.bias == nullptr) return score;
  return task.bias[index] <= task.replaces_up_to ? task.bias[index] : score + task.bias[index];
}

/// result = kept * result + the weighted sum of `count` values.
HWY_INLINE void mix_values(const float* values, int64_t width, const float* weights, int64_t count,
                           float kept, float* result) {
  for_each_vector(width, [&](auto lanes) HWY_ATTR {
    Vector even = hn::Mul(lanes.load(result), splat(kept));
    Vector odd = splat(0);
    int64_t i = 0;
    for (; i + 1 < count; i += 2) {
      even = hn::MulAdd(lanes.load(values + i * width), splat(weights[i]), even);
      odd = hn::MulAdd(lanes.load(values + (i + 1) * width), splat(weights[i + 1]), odd);
    }
    if (i < count) even = hn::MulAdd(lanes.load(values + i * width), splat(weights[i]), even);
    lanes.store(hn::Add(even, odd), result);
  });
}

void one_query_loop(const OneQuery& task, float* result) {
  constexpr int64_t kBlock = 64;
  float peak = std::numeric_limits<float>::lowest();
  float sum = 0;
  std::fill_n(result, task.width, 0.0F);
  for (int64_t first = 0; first < task.count; first += kBlock) {
    const int64_t count = std::min(kBlock, task.count - first);
    const float before = peak;
    std::array<float, kBlock> weights;
    bool is_wild = false;
    for (int64_t i = 0; i < count; ++i) {
      weights[i] = score_of_key(task, first + i);
      peak = std::max(peak, weights[i]);
      is_wild |= !(weights[i] <= std::numeric_limits<float>::max());
    }
    if (is_wild) {
      std::fill_n(result, task.width, std::nanf(""));
      return;
    }
    Vector sums = splat(0);
    for_each_vector(count, [&](auto lanes) HWY_ATTR {
      const Vector power = decay(hn::Sub(lanes.load(weights.data()), splat(peak)));
      sums = hn::Add(sums, lanes.within(power, splat(0)));
      lanes.store(power, weights.data());
    });
    const float kept = std::exp(before - peak);
    sum = sum * kept + hn::ReduceSum(FloatTag(), sums);
    mix_values(task.values + first * task.width, task.width, weights.data(), count, kept, result);
  }
  const Vector divisor = splat(sum == 0 && task.zero_if_barred ? 1 : sum);
  for_each_vector(task.width, [&](auto lanes) HWY_ATTR {
    lanes.store(hn::Div(lanes.load(result), divisor), result);
  });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(one_query_loop);

void attend_one_query(const OneQuery& task, float* result) {
  WEFT_DISPATCH(one_query_loop)(task, result);
}

}  // namespace weft::internal
#endif
