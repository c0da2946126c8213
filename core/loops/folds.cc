#include "weft/core/loops/folds.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "weft/core/loops/vector_loops.h"

namespace weft::internal {
namespace {

template <typename T, typename Combine>
FoldFunctions plain_folds(Combine /*stateless*/) {
  const auto each_row = [](const Fold& fold) {
    for (int64_t row = 0; row < fold.rows; ++row) {
      const T* const values = static_cast<const T*>(fold.source) + row * fold.row_stride;
      T total = static_cast<T*>(fold.totals)[row];
      for (int64_t i = 0; i < fold.columns; ++i) total = Combine{}(total, values[i]);
      static_cast<T*>(fold.totals)[row] = total;
    }
  };
  const auto each_column = [](const Fold& fold) {
    T* const totals = static_cast<T*>(fold.totals);
    const int64_t columns = fold.columns;
    for (int64_t row = 0; row < fold.rows; ++row) {
      const T* const values = static_cast<const T*>(fold.source) + row * fold.row_stride;
#pragma omp simd
      for (int64_t i = 0; i < columns; ++i) totals[i] = Combine{}(totals[i], values[i]);
    }
  };
  return {each_row, each_column};
}

template <typename T>
FoldFunctions extreme_folds(ReduceOp op) {
  if (op == ReduceOp::Min) return plain_folds<T>([](T a, T b) { return std::min(a, b); });
  return plain_folds<T>([](T a, T b) { return std::max(a, b); });
}

template <typename T>
uint64_t empty_total_of(ReduceOp op) {
  using Limits = std::numeric_limits<T>;
  T total = op == ReduceOp::Product ? 1 : 0;
  if (op == ReduceOp::Min) total = Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (op == ReduceOp::Max) total = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  return std::bit_cast<uint64_t>(total);
}

}  // namespace

DType total_type(DType stored) {
  if (is_floating(stored)) return DType::F64;
  return stored == DType::U64 ? DType::U64 : DType::I64;
}

DType folded_type(ReduceOp op, DType stored) {
  const bool has_float_loop =
      is_floating(stored) && stored != DType::F64 && op != ReduceOp::Product;
  return has_float_loop ? DType::F32 : total_type(stored);
}

FoldFunctions find_folds(ReduceOp op, DType source) {
  if (is_floating(source)) {
    // Products stay in order: separate lanes could overflow and underflow where the whole does not.
    if (op == ReduceOp::Product) return plain_folds<double>(std::multiplies{});
    return find_vector_folds(op, source);
  }
  // Unsigned arithmetic wraps, and gives the same bits as signed would.
  if (op == ReduceOp::Sum) return plain_folds<uint64_t>(std::plus{});
  if (op == ReduceOp::Product) return plain_folds<uint64_t>(std::multiplies{});
  return source == DType::I64 ? extreme_folds<int64_t>(op) : extreme_folds<uint64_t>(op);
}

uint64_t empty_total(ReduceOp op, DType total) {
  if (total == DType::F64) return empty_total_of<double>(op);
  return total == DType::I64 ? empty_total_of<int64_t>(op) : empty_total_of<uint64_t>(op);
}

}  // namespace weft::internal
