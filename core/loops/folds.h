// The inner loops of reductions.
#pragma once

#include <cstdint>

#include "weft/core/loops/reduction.h"

namespace weft::internal {

/// Part of a reduction: a matrix with contiguous rows, to be folded into running totals.
struct Fold {
  const void* source = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  /// Doubles for a floating-point source, else of the source's type.
  void* totals = nullptr;
};

struct FoldFunctions {
  /// Keeps one total per row.
  void (*each_row)(const Fold&) = nullptr;
  /// Keeps one total per column.
  void (*each_column)(const Fold&) = nullptr;
};

/// The type that the folds read in place of `stored`.
DType folded_type(ReduceOp op, DType stored);
/// The type of the totals: F64, I64 or U64.
DType total_type(DType stored);
/// `source` is a `folded_type` or a `total_type`.
FoldFunctions find_folds(ReduceOp op, DType source);
/// The bits of the total of no elements.
uint64_t empty_total(ReduceOp op, DType total);

}  // namespace weft::internal
