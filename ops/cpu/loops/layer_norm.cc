#include "weft/ops/cpu/loops/layer_norm.h"

#include <algorithm>
#include <cmath>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/layer_norm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/lanes.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void layer_norm_loop(const NormRows rows, const float* shift, float* y, float* means,
                                 float* variances) {
  const float* x = rows.x;
  for (int64_t row = 0; row < rows.rows; ++row, x += rows.columns, y += rows.columns) {
    means[row] = mean_of(rows.columns, [&](auto lanes) HWY_ATTR { return lanes.load(x); });
    const auto centred = [x, mean = splat(means[row])](auto lanes)
                             HWY_ATTR { return hn::Sub(lanes.load(x), mean); };
    variances[row] = mean_of(
        rows.columns, [&](auto lanes) HWY_ATTR { return hn::Mul(centred(lanes), centred(lanes)); });
    const Vector inverse = splat(1 / std::sqrt(variances[row] + rows.epsilon));
    for_each_vector(rows.columns, [&](auto lanes) HWY_ATTR {
      lanes.store(
          hn::MulAdd(hn::Mul(centred(lanes), inverse), lanes.load(rows.scale), lanes.load(shift)),
          y);
    });
  }
}

/// With n the normalised row and h the gradient of n, that of x is
/// (h - mean(h) - n * mean(h * n)) / deviation.
HWY_FLATTEN void layer_norm_gradient_loop(const NormRows rows, const float* means,
                                          const float* variances, const NormGradients gradients) {
  std::fill_n(gradients.of_scale, rows.columns, 0.0F);
  std::fill_n(gradients.of_shift, rows.columns, 0.0F);
  for (int64_t row = 0; row < rows.rows; ++row) {
    const int64_t start = row * rows.columns;
    const Vector mean = splat(means[row]);
    const Vector inverse = splat(1 / std::sqrt(variances[row] + rows.epsilon));
    const auto n = [&](auto lanes) HWY_ATTR {
      return hn::Mul(hn::Sub(lanes.load(rows.x + start), mean), inverse);
    };
    const auto h = [&](auto lanes) HWY_ATTR {
      return hn::Mul(lanes.load(gradients.of_y + start), lanes.load(rows.scale));
    };
    const Vector level = splat(mean_of(rows.columns, h));
    const Vector slope = splat(
        mean_of(rows.columns, [&](auto lanes) HWY_ATTR { return hn::Mul(h(lanes), n(lanes)); }));
    for_each_vector(rows.columns, [&](auto lanes) HWY_ATTR {
      const Vector of_y = lanes.load(gradients.of_y + start);
      const Vector normal = n(lanes);
      lanes.store(hn::Mul(hn::NegMulAdd(normal, slope, hn::Sub(h(lanes), level)), inverse),
                  gradients.of_x + start);
      lanes.store(hn::MulAdd(of_y, normal, lanes.load(gradients.of_scale)), gradients.of_scale);
      lanes.store(hn::Add(of_y, lanes.load(gradients.of_shift)), gradients.of_shift);
    });
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(layer_norm_loop);
HWY_EXPORT(layer_norm_gradient_loop);

void normalize_rows(const NormRows& rows, const float* shift, float* y, float* means,
                    float* variances) {
  WEFT_DISPATCH(layer_norm_loop)(rows, shift, y, means, variances);
}

void normalize_rows_backward(const NormRows& rows, const float* means, const float* variances,
                             const NormGradients& gradients) {
  WEFT_DISPATCH(layer_norm_gradient_loop)(rows, means, variances, gradients);
}

}  // namespace weft::internal
#endif
