// Finds the position of the least or the greatest value.
#include <algorithm>
#include <cmath>

#include "weft/core/internal/vector_loops.h"

// clang-format off
#include "weft/core/internal/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/internal/vector_search.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Only the stretch that holds the extreme is read a second time, from the cache.
constexpr int64_t kStretch = 2048;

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
  T best = values[0];
  int64_t best_start = 0;
  for (int64_t start = 0; start < count; start += kStretch) {
    const int64_t end = std::min(start + kStretch, count);
    Vector extremes = hn::Set(d, best);
    auto has_nan = hn::MaskFalse(d);
    for (int64_t next = start; next < end; next += 4 * lanes) {
      const T* const group = values + std::min(next, count - 4 * lanes);
      const Vector a = hn::LoadU(d, group);
      const Vector b = hn::LoadU(d, group + lanes);
      const Vector c = hn::LoadU(d, group + 2 * lanes);
      const Vector e = hn::LoadU(d, group + 3 * lanes);
      extremes = better(extremes, better(better(a, b), better(c, e)));
      if constexpr (std::floating_point<T>) {
        has_nan = hn::Or(has_nan, hn::Or(hn::IsEitherNaN(a, b), hn::IsEitherNaN(c, e)));
      }
    }
    if (!hn::AllFalse(d, has_nan)) {
      return std::find_if(values + start, values + end, [](T x) { return std::isnan(x); }) - values;
    }
    const T extreme = kGreatest ? hn::ReduceMax(d, extremes) : hn::ReduceMin(d, extremes);
    if (beats(extreme, best)) {
      best = extreme;
      best_start = std::min(start, count - lanes);
    }
  }
  const auto is_best = [&](Vector x) HWY_ATTR { return hn::Eq(x, hn::Set(d, best)); };
  return best_start + find_first(values + best_start, count - best_start, is_best);
}

template <bool kGreatest>
SearchFunction find_for_op(DType source) {
  if (source == DType::F32) return search<kGreatest, float>;
  if (source == DType::F64) return search<kGreatest, double>;
  return source == DType::I64 ? search<kGreatest, int64_t> : search<kGreatest, uint64_t>;
}

SearchFunction find(ReduceOp op, DType source) {
  return op == ReduceOp::Max ? find_for_op<true>(source) : find_for_op<false>(source);
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(find);

SearchFunction find_vector_search(ReduceOp op, DType source) {
  return WEFT_DISPATCH(find)(op, source);
}

}  // namespace weft::internal
#endif
