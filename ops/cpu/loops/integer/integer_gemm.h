// The product of unsigned and signed bytes, on one thread.
//
// The weight lies in panels as a float's does, but each word holds four neighbours along the depth.
#pragma once

#include <cstdint>

#include "weft/ops/cpu/loops/integer/arithmetic.h"
#include "weft/ops/cpu/loops/integer/sums.h"

namespace weft::internal {

/// The words of a packed weight. Each panel starts with a row of its columns' sums.
int64_t packed_words(int64_t depth, int64_t columns);
/// `weight` is [columns, depth].
void pack_quads(const int8_t* weight, int64_t depth, int64_t columns, int32_t* panels);

/// Rows of bytes, which are read up to a multiple of four.
struct ByteRows {
  const uint8_t* data = nullptr;
  int64_t step = 0;
  /// If set, each row lies in so many equal parts instead, at these addresses.
  const uint8_t* const* places = nullptr;
  int64_t parts = 1;
};

/// The words that a row takes once it is widened, with room to write whole vectors.
inline int64_t widened_words(int64_t quads) { return (quads + 31) / 16 * 32; }

struct IntegerGemm {
  static int64_t scratch_bytes(int64_t depth);

  /// Multiplies `left`, which holds the block's rows, by its columns, the first of which starts a
  /// panel.
  void run(const ByteRows& left, int64_t first_row, int64_t rows, int64_t first_column,
           int64_t columns) const;

  Arithmetic arithmetic = Arithmetic::Wide;
  int64_t depth = 0;
  const int32_t* panels = nullptr;
  int32_t left_zero = 0;
  /// One for each column of the result, or null if all are 0. They need rows in one part.
  const float* weight_zeros = nullptr;
  /// Where the weight's columns start in the result.
  int64_t result_column = 0;
  SumFinish finish;
  int32_t* scratch = nullptr;
};

}  // namespace weft::internal
