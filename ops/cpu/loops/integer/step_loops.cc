#include "weft/ops/cpu/loops/integer/step_loops.h"

#include <bit>
#include <cmath>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/integer/step_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/integer/dot.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

/// Calls `body(offset, count)` for each vector of a row, so that whole ones have a constant count.
template <typename Body>
HWY_INLINE void for_each_part(int64_t count, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) body(offset, kLanes);
  if (offset < count) body(offset, count - offset);
}

HWY_INLINE Vector load_part(const float* from, int64_t count) {
  return count == kLanes ? hn::LoadU(FloatTag(), from) : hn::LoadN(FloatTag(), from, count);
}

/// `quotient` is in steps, without the zero point, which would change how halves round.
HWY_INLINE Ints nearest_step(Vector quotient, const Steps& steps) {
  const Vector within =
      hn::Min(hn::Max(quotient, splat(steps.low - steps.zero)), splat(steps.high - steps.zero));
  return hn::Add(hn::NearestIntInRange(IntTag(), within),
                 splat_int(static_cast<int32_t>(steps.zero)));
}

HWY_INLINE Vector real_of(const uint8_t* from, int64_t count, const Steps& steps) {
  return hn::Mul(hn::Sub(hn::ConvertTo(FloatTag(), load_bytes(from, count)), splat(steps.zero)),
                 splat(steps.scale));
}

HWY_FLATTEN void round_row(const float* x, int64_t count, Steps steps, uint8_t* result) {
  for_each_part(count, [&](int64_t at, int64_t lanes) HWY_ATTR {
    store_bytes(nearest_step(hn::Div(load_part(x + at, lanes), splat(steps.scale)), steps),
                result + at, lanes);
  });
}

HWY_FLATTEN void widen_row(const uint8_t* x, int64_t count, Steps steps, float* result) {
  for_each_part(count, [&](int64_t at, int64_t lanes) HWY_ATTR {
    const Vector real = real_of(x + at, lanes, steps);
    lanes == kLanes ? hn::StoreU(real, FloatTag(), result + at)
                    : hn::StoreN(real, FloatTag(), result + at, lanes);
  });
}

HWY_FLATTEN void add_rows(const uint8_t* left, const uint8_t* right, int64_t count,
                          std::array<Steps, 3> steps, uint8_t* result) {
  steps[0].scale /= steps[2].scale;
  steps[1].scale /= steps[2].scale;
  for_each_part(count, [&](int64_t at, int64_t lanes) HWY_ATTR {
    const Vector sum =
        hn::Add(real_of(left + at, lanes, steps[0]), real_of(right + at, lanes, steps[1]));
    store_bytes(nearest_step(sum, steps[2]), result + at, lanes);
  });
}

HWY_FLATTEN Bounds bound_row(const float* x, int64_t count) {
  // As integers, the bits order the floats of each sign by size, with NaN as the largest.
  using Bits = hn::RebindToUnsigned<FloatTag>;
  Ints positive = splat_int(0);
  auto negative = hn::Set(Bits(), 0x80000000);
  for_each_part(count, [&](int64_t at, int64_t lanes) HWY_ATTR {
    const Vector part = load_part(x + at, lanes);
    positive = hn::Max(positive, hn::BitCast(IntTag(), part));
    negative = hn::Max(negative, hn::BitCast(Bits(), part));
  });
  const Bounds bounds = {std::bit_cast<float>(hn::ReduceMax(Bits(), negative)),
                         std::bit_cast<float>(hn::ReduceMax(IntTag(), positive))};
  return std::isfinite(bounds.low) && std::isfinite(bounds.high) ? bounds : Bounds{NAN, NAN};
}

HWY_FLATTEN void round_runs(const float* x, int64_t blocks, int64_t size, int8_t* result,
                            float* scales, float* sums) {
  const hn::Rebind<int8_t, FloatTag> bytes;
  for (int64_t block = 0; block < blocks; ++block, x += size, result += size) {
    // The least keeps the reciprocal finite.
    Ints largest = hn::BitCast(IntTag(), splat(0x1p-100F));
    for (int64_t at = 0; at < size; at += kLanes)
      largest = hn::Max(largest, hn::BitCast(IntTag(), hn::Abs(hn::LoadU(FloatTag(), x + at))));
    const Vector reach = hn::BitCast(FloatTag(), hn::MaxOfLanes(IntTag(), largest));
    const Vector factor = hn::Div(splat(127), reach);
    Ints sum = splat_int(0);
    for (int64_t at = 0; at < size; at += kLanes) {
      const Ints whole =
          hn::NearestIntInRange(IntTag(), hn::Mul(hn::LoadU(FloatTag(), x + at), factor));
      sum = hn::Add(sum, whole);
      hn::StoreU(hn::DemoteTo(bytes, whole), bytes, result + at);
    }
    const float most = hn::GetLane(reach);
    scales[block] = std::isfinite(most) ? most * (1.0F / 127) : NAN;
    sums[block] = static_cast<float>(hn::ReduceSum(IntTag(), sum));
  }
}

HWY_FLATTEN void raise_line(const uint8_t* x, WindowShape::Axis axis, int64_t channels,
                            uint8_t flip, uint8_t* largest) {
  constexpr int64_t kBytes = 4 * kLanes;
  const auto mask = hn::Set(ByteTag(), flip);
  for (int64_t cell = 0; cell < axis.output; ++cell, largest += channels) {
    const Reach reach(axis, cell);
    const auto raise = [&](int64_t at, int64_t count) HWY_ATTR {
      const auto load = [&](const uint8_t* from) HWY_ATTR {
        return hn::Xor(count == kBytes ? hn::LoadU(ByteTag(), from + at)
                                       : hn::LoadN(ByteTag(), from + at, count),
                       mask);
      };
      auto most = load(largest);
      for (int64_t i = reach.begin; i < reach.end; ++i)
        most = hn::Max(most, load(x + (reach.start + i * axis.dilation) * channels));
      count == kBytes ? hn::StoreU(hn::Xor(most, mask), ByteTag(), largest + at)
                      : hn::StoreN(hn::Xor(most, mask), ByteTag(), largest + at, count);
    };
    int64_t at = 0;
    for (; at + kBytes <= channels; at += kBytes) raise(at, kBytes);
    if (at < channels) raise(at, channels - at);
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(round_row);
HWY_EXPORT(widen_row);
HWY_EXPORT(add_rows);
HWY_EXPORT(bound_row);
HWY_EXPORT(round_runs);
HWY_EXPORT(raise_line);

void to_steps(const float* x, int64_t count, const Steps& steps, uint8_t* result) {
  WEFT_DISPATCH(round_row)(x, count, steps, result);
}

void from_steps(const uint8_t* x, int64_t count, const Steps& steps, float* result) {
  WEFT_DISPATCH(widen_row)(x, count, steps, result);
}

void add_steps(const uint8_t* left, const uint8_t* right, int64_t count,
               const std::array<Steps, 3>& steps, uint8_t* result) {
  WEFT_DISPATCH(add_rows)(left, right, count, steps, result);
}

Bounds find_bounds(const float* x, int64_t count) { return WEFT_DISPATCH(bound_row)(x, count); }

void round_blocks(const float* x, int64_t blocks, int64_t size, int8_t* result, float* scales,
                  float* sums) {
  WEFT_DISPATCH(round_runs)(x, blocks, size, result, scales, sums);
}

void keep_largest(const uint8_t* x, const WindowShape::Axis& axis, int64_t channels, uint8_t flip,
                  uint8_t* largest) {
  WEFT_DISPATCH(raise_line)(x, axis, channels, flip, largest);
}

}  // namespace weft::internal
#endif
