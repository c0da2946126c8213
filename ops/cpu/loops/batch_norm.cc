#include "weft/ops/cpu/loops/batch_norm.h"

#include <algorithm>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/batch_norm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

enum class Other : uint8_t { None, Plain, Gated };

/// Reads one vector's channels from any row.
template <Other Kind, typename Lanes>
class Reader {
 public:
  HWY_INLINE Reader(const ChannelRows& rows, Lanes lanes)
      : x_(rows.x), other_(rows.other), lanes_(lanes), centre_(lanes.load(rows.centre)) {
    if constexpr (Kind == Other::Gated) {
      scale_ = lanes.load(rows.gate->scale);
      shift_ = lanes.load(rows.gate->shift);
      low_ = splat(rows.gate->low);
      high_ = splat(rows.gate->high);
    }
  }

  HWY_INLINE Vector centred(int64_t start) const {
    return hn::Sub(lanes_.load(x_ + start), centre_);
  }

  HWY_INLINE Vector other(int64_t start) const {
    const Vector value = lanes_.load(other_ + start);
    if constexpr (Kind != Other::Gated) return value;
    const Vector y = hn::MulAdd(centred(start), scale_, shift_);
    return hn::IfThenElseZero(hn::And(hn::Gt(y, low_), hn::Lt(y, high_)), value);
  }

 private:
  const float* x_;
  const float* other_;
  Lanes lanes_;
  Vector centre_;
  Vector scale_;
  Vector shift_;
  Vector low_;
  Vector high_;
};

/// Adds `Rows` rows to the totals. Taking several at once hides the latency of their memory.
template <int Rows, Other Kind>
HWY_INLINE void add_rows(const ChannelRows rows, int64_t first, float* sums, float* product_sums) {
  for_each_vector(rows.channels, [&](auto lanes) HWY_ATTR {
    const Reader<Kind, decltype(lanes)> reader(rows, lanes);
    Vector sum = splat(0);
    Vector product_sum = splat(0);
    HWY_UNROLL(8)
    for (int row = 0; row < Rows; ++row) {
      const int64_t start = (first + row) * rows.channels;
      const Vector centred = reader.centred(start);
      const Vector weight = Kind == Other::None ? centred : reader.other(start);
      sum = hn::Add(sum, weight);
      product_sum = hn::MulAdd(weight, centred, product_sum);
    }
    lanes.store(hn::Add(lanes.load(sums), sum), sums);
    lanes.store(hn::Add(lanes.load(product_sums), product_sum), product_sums);
  });
}

template <Other Kind>
HWY_FLATTEN void add_all_rows(const ChannelRows rows, float* sums, float* product_sums) {
  int64_t row = 0;
  for (; row + 8 <= rows.rows; row += 8) add_rows<8, Kind>(rows, row, sums, product_sums);
  for (; row < rows.rows; ++row) add_rows<1, Kind>(rows, row, sums, product_sums);
}

void sum(const ChannelRows& rows, float* sums, float* product_sums) {
  std::fill_n(sums, rows.channels, 0.0F);
  std::fill_n(product_sums, rows.channels, 0.0F);
  (rows.other == nullptr  ? add_all_rows<Other::None>
   : rows.gate == nullptr ? add_all_rows<Other::Plain>
                          : add_all_rows<Other::Gated>)(rows, sums, product_sums);
}

/// Takes eight rows at a time, which is few enough to prefetch and enough to pay for loading the
/// coefficients.
template <Other Kind>
HWY_FLATTEN void transform_rows(const ChannelRows rows, const ChannelAffine affine, float* result) {
  const int64_t end = rows.rows * rows.channels;
  for (int64_t first = 0; first < end; first += 8 * rows.channels) {
    const int64_t last = std::min(first + 8 * rows.channels, end);
    for_each_vector(rows.channels, [&](auto lanes) HWY_ATTR {
      const Reader<Kind, decltype(lanes)> reader(rows, lanes);
      const Vector scale = lanes.load(affine.scale);
      const Vector shift = lanes.load(affine.shift);
      const Vector other_scale = affine.other_scale ? lanes.load(affine.other_scale) : splat(1);
      for (int64_t start = first; start < last; start += rows.channels) {
        Vector y = hn::MulAdd(reader.centred(start), scale, shift);
        if (Kind != Other::None) y = hn::MulAdd(reader.other(start), other_scale, y);
        lanes.store(clamp(y, splat(affine.low), splat(affine.high)), result + start);
      }
    });
  }
}

void transform(const ChannelRows& rows, const ChannelAffine& affine, float* result) {
  (rows.other == nullptr  ? transform_rows<Other::None>
   : rows.gate == nullptr ? transform_rows<Other::Plain>
                          : transform_rows<Other::Gated>)(rows, affine, result);
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(sum);
HWY_EXPORT(transform);

void sum_channels(const ChannelRows& rows, float* sums, float* product_sums) {
  WEFT_DISPATCH(sum)(rows, sums, product_sums);
}

void transform_channels(const ChannelRows& rows, const ChannelAffine& affine, float* result) {
  WEFT_DISPATCH(transform)(rows, affine, result);
}

}  // namespace weft::internal
#endif
