// Random floats, a vector at a time.
#include <cmath>
#include <numbers>

#include "weft/core/loops/vector_loops.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/loops/vector_random.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;

/// MurmurHash3's finalizer.
HWY_INLINE hn::Vec<Words> mix(hn::Vec<Words> bits) {
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), hn::Set(Words(), 0x85ebca6b));
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<13>(bits)), hn::Set(Words(), 0xc2b2ae35));
  return hn::Xor(bits, hn::ShiftRight<16>(bits));
}

/// Multiples of 2^-24 in [0, 1). Half of the key enters each round, so that the sequences of two
/// keys are not shifted copies of one another.
HWY_INLINE hn::Vec<Floats> unit_floats(uint64_t key, hn::Vec<Words> counters) {
  const auto once = mix(hn::Add(counters, hn::Set(Words(), static_cast<uint32_t>(key))));
  const auto twice = mix(hn::Xor(once, hn::Set(Words(), static_cast<uint32_t>(key >> 32))));
  const auto integers = hn::BitCast(hn::RebindToSigned<Floats>(), hn::ShiftRight<8>(twice));
  return hn::Mul(hn::ConvertTo(Floats(), integers), hn::Set(Floats(), 0x1p-24F));
}

template <typename Draw>
HWY_INLINE void fill(const RandomRun& run, const Draw& draw) {
  const size_t lanes = hn::Lanes(Floats());
  const std::span<float> values = run.values;
  auto counters = hn::Iota(Words(), run.first);
  size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    hn::StoreU(draw(counters), Floats(), &values[i]);
    counters = hn::Add(counters, hn::Set(Words(), lanes));
  }
  if (i < values.size()) hn::StoreN(draw(counters), Floats(), &values[i], values.size() - i);
}

void uniform(const RandomRun& run, float low, float high) {
  const Floats d;
  const uint64_t key = run.key;
  const float largest = std::nextafter(high, low);  // Rounding could reach `high` itself.
  fill(run, [=](hn::Vec<Words> counters) HWY_ATTR {
    const auto unit = unit_floats(key, counters);
    return hn::Min(hn::MulAdd(unit, hn::Set(d, high - low), hn::Set(d, low)), hn::Set(d, largest));
  });
}

/// The Box-Muller transform.
void normal(const RandomRun& run, float mean, float deviation) {
  const Floats d;
  const uint64_t radius_key = run.key;
  const uint64_t angle_key = run.key * 0x9e3779b97f4a7c15 + 1;
  fill(run, [=](hn::Vec<Words> counters) HWY_ATTR {
    const auto positive = hn::Sub(hn::Set(d, 1), unit_floats(radius_key, counters));
    const auto radius = hn::Sqrt(hn::Mul(hn::Set(d, -2), hn::Log(d, positive)));
    const auto turn = hn::Set(d, 2 * std::numbers::pi_v<float>);
    const auto cosine = hn::Cos(d, hn::Mul(turn, unit_floats(angle_key, counters)));
    return hn::MulAdd(hn::Mul(radius, cosine), hn::Set(d, deviation), hn::Set(d, mean));
  });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(uniform);
HWY_EXPORT(normal);

void draw_uniform(const RandomRun& run, float low, float high) {
  WEFT_DISPATCH(uniform)(run, low, high);
}

void draw_normal(const RandomRun& run, float mean, float deviation) {
  WEFT_DISPATCH(normal)(run, mean, deviation);
}

}  // namespace weft::internal
#endif
