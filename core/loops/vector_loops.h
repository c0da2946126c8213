// The loops written with Highway, which the rest of core/ wraps. Each is built for several
// instruction sets, and these functions choose among them.
#pragma once

#include <cstdint>
#include <span>

#include "weft/core/loops/folds.h"
#include "weft/core/loops/loops.h"

namespace weft::internal {

/// As `find_unary` and `find_binary`, for F32 and F64.
BlockFunction find_vector_unary(UnaryOp op, DType source);
BlockFunction find_vector_binary(BinaryOp op, DType sources);
/// Converts between F32 and a 16-bit float; null for any other pair.
BlockFunction find_vector_conversion(DType destination, DType source);

/// For the Sum, Min and Max of F32 and F64.
FoldFunctions find_vector_folds(ReduceOp op, DType source);

/// Returns the position of the first NaN, else of the first extreme, among `count` > 0 values.
using SearchFunction = int64_t (*)(const void* values, int64_t count);
/// For the Min and Max of F32, F64, I64 and U64.
SearchFunction find_vector_search(ReduceOp op, DType source);

/// `values[i]` is to be drawn from the key and the counter `first + i`, which must not wrap.
struct RandomRun {
  uint64_t key = 0;
  uint32_t first = 0;
  std::span<float> values;
};

void draw_uniform(const RandomRun& run, float low, float high);
void draw_normal(const RandomRun& run, float mean, float deviation);

}  // namespace weft::internal
