// Finds the position of the least or the greatest value.
#include <algorithm>
#include <cmath>

#include "weft/core/loops/vector_loops.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/loops/vector_search.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Only the stretch that holds the extreme is read a second time, from the cache.
constexpr int64_t kSearchStretch = 512;
constexpr int64_t kShortestSpread = 1 << 15;

/// The last vector overlaps the one before, so `count` must fill at least one.
template <typename T, typename Matches>
HWY_INLINE int64_t find_first(const T* values, int64_t count, const Matches& matches) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  for (int64_t next = 0;; next += lanes) {
    const int64_t i = std::min(next, count - lanes);
    const intptr_t lane = hn::FindFirstTrue(d, matches(hn::LoadU(d, values + i)));
    if (lane >= 0 || i == count - lanes) return i + std::max<intptr_t>(lane, 0);
  }
}

template <typename Vector>
HWY_INLINE auto either_nan(Vector a, Vector b) {
  if constexpr (std::floating_point<hn::TFromV<Vector>>) return hn::IsEitherNaN(a, b);
  return hn::MaskFalse(hn::DFromV<Vector>());
}

template <bool kGreatest, typename T>
int64_t search(const void* data, int64_t count) {
  const T* const values = static_cast<const T*>(data);
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const auto beats = [](T a, T b) { return kGreatest ? a > b : a < b; };
  if (count < 4 * lanes) {
    int64_t best = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (std::isnan(values[i])) return i;
      if (beats(values[i], values[best])) best = i;
    }
    return best;
  }

  using Vector = hn::Vec<decltype(d)>;
  const auto better = [](Vector a, Vector b)
                          HWY_ATTR { return kGreatest ? hn::Max(a, b) : hn::Min(a, b); };
  // Four vectors are read at a time. In a long row they come from its four quarters, which draws
  // more from memory than one stream does; in a shorter one they are neighbours.
  const bool is_spread = count >= kShortestSpread;
  const int64_t gap = is_spread ? (count + 3) / 4 : lanes;
  const int64_t length = is_spread ? gap : count - 3 * lanes;
  const int64_t step = is_spread ? lanes : 4 * lanes;
  const int64_t starts[] = {0, gap, count - length - gap, count - length};
  T best = values[0];
  int64_t best_start = 0;
  for (int64_t next = 0; next < length; next += kSearchStretch) {
    const int64_t start = std::min(next, length - lanes);
    const int64_t last = std::min(next + kSearchStretch, length) - lanes;
    const auto load = [&](int part, int64_t i)
                          HWY_ATTR { return hn::LoadU(d, values + starts[part] + i); };
    Vector a = load(0, last);
    Vector b = load(1, last);
    Vector c = load(2, last);
    Vector e = load(3, last);
    auto has_nan = hn::Or(either_nan(a, b), either_nan(c, e));
    for (int64_t i = start; i < last; i += step) {
      has_nan = hn::Or(
          has_nan, hn::Or(either_nan(load(0, i), load(1, i)), either_nan(load(2, i), load(3, i))));
      a = better(a, load(0, i));
      b = better(b, load(1, i));
      c = better(c, load(2, i));
      e = better(e, load(3, i));
    }
    if (!hn::AllFalse(d, has_nan)) {
      return find_first(values, count, [](Vector x) HWY_ATTR { return either_nan(x, x); });
    }
    const Vector extremes = better(better(a, b), better(c, e));
    const T extreme = kGreatest ? hn::ReduceMax(d, extremes) : hn::ReduceMin(d, extremes);
    if (beats(best, extreme)) continue;
    const auto holds = [&](Vector x)
                           HWY_ATTR { return !hn::AllFalse(d, hn::Eq(x, hn::Set(d, extreme))); };
    const int64_t place = starts[!is_spread || holds(a) ? 0
                                 : holds(b)             ? 1
                                 : holds(c)             ? 2
                                                        : 3] +
                          start;
    best_start = beats(extreme, best) ? place : std::min(best_start, place);
    best = extreme;
  }
  const auto is_best = [&](Vector x) HWY_ATTR { return hn::Eq(x, hn::Set(d, best)); };
  return best_start + find_first(values + best_start, count - best_start, is_best);
}

template <bool kGreatest>
SearchFunction search_loop_of_op(DType source) {
  if (source == DType::F32) return search<kGreatest, float>;
  if (source == DType::F64) return search<kGreatest, double>;
  return source == DType::I64 ? search<kGreatest, int64_t> : search<kGreatest, uint64_t>;
}

SearchFunction search_loop(ReduceOp op, DType source) {
  return op == ReduceOp::Max ? search_loop_of_op<true>(source) : search_loop_of_op<false>(source);
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(search_loop);

SearchFunction find_vector_search(ReduceOp op, DType source) {
  return WEFT_DISPATCH(search_loop)(op, source);
}

}  // namespace weft::internal
#endif
