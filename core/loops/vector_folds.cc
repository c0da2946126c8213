// The inner loops of sums, minima and maxima of floats and doubles.
//
// Short stretches are folded in the source's own type, and then into totals held as doubles. That
// keeps the error of a sum independent of its length at almost no cost.
#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/core/loops/vector_loops.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/loops/vector_folds.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// How many values each lane takes before it is added to the totals.
constexpr int64_t kStretch = 16;

template <ReduceOp kOp, typename Tag>
HWY_INLINE hn::Vec<Tag> identity(Tag d) {
  if constexpr (kOp == ReduceOp::Sum) return hn::Zero(d);
  return kOp == ReduceOp::Min ? hn::Inf(d) : hn::Neg(hn::Inf(d));
}

template <ReduceOp kOp, typename Vector>
HWY_INLINE Vector combine(Vector total, Vector next) {
  if constexpr (kOp == ReduceOp::Sum) return hn::Add(total, next);
  const auto wins = kOp == ReduceOp::Min ? hn::Lt(next, total) : hn::Gt(next, total);
  return hn::IfThenElse(hn::Or(wins, hn::IsNaN(next)), next, total);
}

template <ReduceOp kOp, typename Tag>
HWY_INLINE void combine_lanes(Tag d, hn::Vec<Tag> lanes, double& total) {
  if constexpr (kOp == ReduceOp::Sum) {
    total += hn::ReduceSum(d, lanes);
  } else if (!hn::AllFalse(d, hn::IsNaN(lanes))) {
    total = std::numeric_limits<double>::quiet_NaN();
  } else if constexpr (kOp == ReduceOp::Min) {
    total = std::min<double>(total, hn::ReduceMin(d, lanes));
  } else {
    total = std::max<double>(total, hn::ReduceMax(d, lanes));
  }
}

template <ReduceOp kOp, typename T>
void each_row(const Fold& fold) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const auto nothing = identity<kOp>(d);
  for (int64_t row = 0; row < fold.rows; ++row) {
    const T* const values = static_cast<const T*>(fold.source) + row * fold.row_stride;
    double total = static_cast<double*>(fold.totals)[row];
    for (int64_t i = 0; i < fold.columns;) {
      const int64_t end = std::min(fold.columns, i + 4 * lanes * kStretch);
      auto a = nothing;
      auto b = nothing;
      auto c = nothing;
      auto e = nothing;
      for (; i + 4 * lanes <= end; i += 4 * lanes) {
        a = combine<kOp>(a, hn::LoadU(d, values + i));
        b = combine<kOp>(b, hn::LoadU(d, values + i + lanes));
        c = combine<kOp>(c, hn::LoadU(d, values + i + 2 * lanes));
        e = combine<kOp>(e, hn::LoadU(d, values + i + 3 * lanes));
      }
      for (; i + lanes <= end; i += lanes) a = combine<kOp>(a, hn::LoadU(d, values + i));
      if (i < end) b = combine<kOp>(b, hn::LoadNOr(nothing, d, values + i, end - i));
      combine_lanes<kOp>(d, combine<kOp>(combine<kOp>(a, b), combine<kOp>(c, e)), total);
      i = end;
    }
    static_cast<double*>(fold.totals)[row] = total;
  }
}

/// Folds the first `count` lanes into as many totals.
template <ReduceOp kOp, typename Vector>
HWY_INLINE void combine_into(double* totals, Vector values, int64_t count) {
  const hn::ScalableTag<double> wide;
  const int64_t lanes = hn::Lanes(wide);
  if constexpr (sizeof(hn::TFromV<Vector>) == sizeof(float)) {
    combine_into<kOp>(totals, hn::PromoteLowerTo(wide, values), count);
    if (count > lanes)
      combine_into<kOp>(totals + lanes, hn::PromoteUpperTo(wide, values), count - lanes);
  } else if (count >= lanes) {
    hn::StoreU(combine<kOp>(hn::LoadU(wide, totals), values), wide, totals);
  } else {
    hn::StoreN(combine<kOp>(hn::LoadN(wide, totals, count), values), wide, totals, count);
  }
}

template <ReduceOp kOp, typename T>
void each_column(const Fold& fold) {
  const hn::ScalableTag<T> d;
  const int64_t lanes = hn::Lanes(d);
  const int64_t stride = fold.row_stride;
  auto* const totals = static_cast<double*>(fold.totals);
  // Long rows are separate streams from memory, and the prefetcher follows only so many.
  const int64_t stretch = fold.columns > 512 ? kStretch / 2 : kStretch;
  for (int64_t top = 0; top < fold.rows; top += stretch) {
    const T* const values = static_cast<const T*>(fold.source) + top * stride;
    const int64_t rows = std::min(stretch, fold.rows - top);
    int64_t i = 0;
    for (; i + 4 * lanes <= fold.columns; i += 4 * lanes) {
      auto a = identity<kOp>(d);
      auto b = a;
      auto c = a;
      auto e = a;
      for (int64_t row = 0; row < rows; ++row) {
        const T* const next = values + row * stride + i;
        a = combine<kOp>(a, hn::LoadU(d, next));
        b = combine<kOp>(b, hn::LoadU(d, next + lanes));
        c = combine<kOp>(c, hn::LoadU(d, next + 2 * lanes));
        e = combine<kOp>(e, hn::LoadU(d, next + 3 * lanes));
      }
      combine_into<kOp>(totals + i, a, lanes);
      combine_into<kOp>(totals + i + lanes, b, lanes);
      combine_into<kOp>(totals + i + 2 * lanes, c, lanes);
      combine_into<kOp>(totals + i + 3 * lanes, e, lanes);
    }
    for (; i < fold.columns; i += lanes) {
      const int64_t count = std::min(lanes, fold.columns - i);
      auto a = identity<kOp>(d);
      for (int64_t row = 0; row < rows; ++row) {
        a = combine<kOp>(a, hn::LoadN(d, values + row * stride + i, count));
      }
      combine_into<kOp>(totals + i, a, count);
    }
  }
}

template <ReduceOp kOp>
FoldFunctions fold_loops_of_op(DType source) {
  if (source == DType::F32) return {each_row<kOp, float>, each_column<kOp, float>};
  return {each_row<kOp, double>, each_column<kOp, double>};
}

FoldFunctions fold_loops(ReduceOp op, DType source) {
  if (op == ReduceOp::Sum) return fold_loops_of_op<ReduceOp::Sum>(source);
  return op == ReduceOp::Min ? fold_loops_of_op<ReduceOp::Min>(source)
                             : fold_loops_of_op<ReduceOp::Max>(source);
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(fold_loops);

FoldFunctions find_vector_folds(ReduceOp op, DType source) {
  return WEFT_DISPATCH(fold_loops)(op, source);
}

}  // namespace weft::internal
#endif
