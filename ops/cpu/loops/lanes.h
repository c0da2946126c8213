// Walks rows of floats a vector at a time. Include it after <hwy/highway.h>: like Highway's own
// headers, it is read once for each instruction set.
#if defined(WEFT_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_LANES_H
#undef WEFT_LANES_H
#else
#define WEFT_LANES_H
#endif

#include <cstdint>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Vector = hn::Vec<FloatTag>;
inline constexpr int64_t kLanes = hn::MaxLanes(FloatTag());

HWY_INLINE Vector splat(float value) { return hn::Set(FloatTag(), value); }

/// A whole vector of a row.
struct WholeLanes {
  HWY_INLINE Vector load(const float* row) const { return hn::LoadU(FloatTag(), row + offset); }
  HWY_INLINE void store(Vector value, float* row) const {
    hn::StoreU(value, FloatTag(), row + offset);
  }
  /// `value`, with `filler` in the lanes past the end of the row.
  HWY_INLINE Vector within(Vector value, Vector /*filler*/) const { return value; }

  int64_t offset;
};

/// The end of a row, which is shorter than a vector.
struct LastLanes {
  HWY_INLINE Vector load(const float* row) const {
    return hn::LoadN(FloatTag(), row + offset, count);
  }
  HWY_INLINE void store(Vector value, float* row) const {
    hn::StoreN(value, FloatTag(), row + offset, count);
  }
  HWY_INLINE Vector within(Vector value, Vector filler) const {
    return hn::IfThenElse(hn::FirstN(FloatTag(), count), value, filler);
  }

  int64_t offset;
  size_t count;
};

/// Calls `body(lanes)` along a row of `count` floats.
template <typename Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  const auto width = static_cast<int64_t>(hn::Lanes(FloatTag()));
  int64_t offset = 0;
  for (; offset + width <= count; offset += width) body(WholeLanes{offset});
  if (offset < count) body(LastLanes{offset, static_cast<size_t>(count - offset)});
}

/// The mean of `term(lanes)` along a row. Four partial sums hide the latency of adding.
template <typename Term>
HWY_INLINE float mean_of(int64_t columns, const Term& term) {
  const auto at = [&](int64_t offset) HWY_ATTR { return term(WholeLanes{offset}); };
  Vector sum = splat(0);
  int64_t offset = 0;
  for (; offset + 4 * kLanes <= columns; offset += 4 * kLanes) {
    sum = hn::Add(sum, hn::Add(hn::Add(at(offset), at(offset + kLanes)),
                               hn::Add(at(offset + 2 * kLanes), at(offset + 3 * kLanes))));
  }
  for_each_vector(columns - offset, [&](auto lanes) HWY_ATTR {
    lanes.offset += offset;
    sum = hn::Add(sum, lanes.within(term(lanes), splat(0)));
  });
  return hn::ReduceSum(FloatTag(), sum) / static_cast<float>(columns);
}

}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
