#include "weft/ops/cpu/loops/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/softmax.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE float total(Vector sums) { return hn::ReduceSum(FloatTag(), sums); }

/// NaN if the row holds one, which Highway's maximum would drop.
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

void softmax_loop(const SoftmaxRows& shape, const float* x, float* y) {
  const int64_t columns = shape.columns;
  const bool logarithmic = shape.logarithmic;
  for (int64_t row = 0; row < shape.rows; ++row, x += columns, y += columns) {
    const float peak = row_maximum(x, columns);
    Vector sums = splat(0);
    for_each_vector(columns, [&](auto lanes) HWY_ATTR {
      const Vector shifted = hn::Sub(lanes.load(x), splat(peak));
      const Vector power = decay(shifted);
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

void softmax_gradient_loop(const SoftmaxRows& shape, const float* y, const float* g,
                           float* result) {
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
      lanes.store(logarithmic ? hn::NegMulAdd(decay(out), sum, lanes.load(g))
                              : hn::Mul(out, hn::Sub(lanes.load(g), sum)),
                  result);
    });
  }
}

/// Leaves the scaled scores, with minus infinity after them up to a whole vector, and returns their
/// maximum. That may pass over a NaN, which spoils the sum instead.
HWY_INLINE float scale_scores(const ScoreRows& shape, const float* bias, float* scores) {
  const Vector scale = splat(shape.scale);
  Vector peak = splat(-kInfinity);
  for_each_vector(shape.columns, [&](auto lanes) HWY_ATTR {
    const WholeLanes whole{lanes.offset};
    Vector score = hn::Mul(lanes.load(scores), scale);
    if (bias != nullptr) {
      const Vector term = lanes.load(bias);
      score = hn::IfThenElse(hn::Le(term, splat(shape.replaces_up_to)), term, hn::Add(score, term));
    }
    score = lanes.within(score, splat(-kInfinity));
    peak = hn::Max(score, peak);
    whole.store(score, scores);
  });
  return hn::ReduceMax(FloatTag(), peak);
}

void weigh(ScoreRows shape, int64_t rows, const float* bias, int64_t bias_step, float* scores) {
  const auto width = static_cast<int64_t>(hn::Lanes(FloatTag()));
  const int64_t columns = shape.columns;
  for (int64_t row = 0; row < rows; ++row, scores += shape.step) {
    if (shape.is_causal) shape.columns = columns - (rows - 1 - row);
    const float peak =
        scale_scores(shape, bias != nullptr ? bias + row * bias_step : nullptr, scores);
    const bool is_barred = shape.zero_if_barred && peak == -kInfinity;
    const Vector shift = splat(is_barred ? 0 : peak);
    Vector sums = splat(0);
    for (WholeLanes lanes{0}; lanes.offset < shape.columns; lanes.offset += width) {
      const Vector power = decay(hn::Sub(lanes.load(scores), shift));
      sums = hn::Add(sums, power);
      lanes.store(power, scores);
    }
    const Vector scale = splat(is_barred ? 1 : 1 / total(sums));
    for (WholeLanes lanes{0}; lanes.offset < shape.columns; lanes.offset += width)
      lanes.store(hn::Mul(lanes.load(scores), scale), scores);
    std::fill(scores + shape.columns, scores + columns, 0.0F);
  }
}

void weigh_backward(const ScoreRows shape, int64_t rows, const float* weights, float* gradient) {
  for (int64_t row = 0; row < rows; ++row, weights += shape.step, gradient += shape.step) {
    Vector sums = splat(0);
    for_each_vector(shape.columns, [&](auto lanes) HWY_ATTR {
      sums = hn::MulAdd(lanes.load(gradient), lanes.load(weights), sums);
    });
    const Vector sum = splat(total(sums));
    for_each_vector(shape.columns, [&](auto lanes) HWY_ATTR {
      lanes.store(hn::Mul(hn::Mul(lanes.load(weights), splat(shape.scale)),
                          hn::Sub(lanes.load(gradient), sum)),
                  gradient);
    });
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(softmax_loop);
HWY_EXPORT(softmax_gradient_loop);
HWY_EXPORT(weigh);
HWY_EXPORT(weigh_backward);

void softmax_rows(const SoftmaxRows& shape, const float* x, float* y) {
  WEFT_DISPATCH(softmax_loop)(shape, x, y);
}

void softmax_backward_rows(const SoftmaxRows& shape, const float* y, const float* gradient,
                           float* result) {
  WEFT_DISPATCH(softmax_gradient_loop)(shape, y, gradient, result);
}

void attention_weights(const ScoreRows& shape, int64_t rows, const float* bias, int64_t bias_step,
                       float* scores) {
  WEFT_DISPATCH(weigh)(shape, rows, bias, bias_step, scores);
}

void attention_weights_backward(const ScoreRows& shape, int64_t rows, const float* weights,
                                float* gradient) {
  WEFT_DISPATCH(weigh_backward)(shape, rows, weights, gradient);
}

}  // namespace weft::internal
#endif
