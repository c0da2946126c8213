// The product of floats with a weight that stays in 4, 8 or 16 bits, on one thread.
#pragma once

#include <cstdint>

#include "weft/core/dtype.h"
#include "weft/ops/cpu/loops/finish.h"
#include "weft/ops/cpu/loops/integer/arithmetic.h"

namespace weft::internal {

/// A weight in panels. A word of bytes holds four neighbours along the depth, and one of nibbles
/// holds the next four in the upper halves. 16-bit floats lie as floats would.
struct CompactWeight {
  enum class Form : uint8_t { Nibbles, Bytes, F16, BF16 };

  int64_t blocks() const { return (depth + block - 1) / block; }
  /// Of one column, padded to whole blocks.
  int64_t column_bytes() const {
    return form >= Form::F16 ? 2 * depth : blocks() * block / (form == Form::Nibbles ? 2 : 1);
  }

  Form form = Form::Bytes;
  int64_t depth = 0;
  /// So many integers, which are unsigned, share a scale. It is a multiple of 16.
  int64_t block = 0;
  const uint8_t* panels = nullptr;
  /// In panels too, with a row for each block. They are f16 where that loses nothing.
  const void* scales = nullptr;
  bool has_half_scales = false;
  /// Likewise, as bytes if they are whole, or null if all are `zero`.
  const void* zeros = nullptr;
  bool has_whole_zeros = false;
  float zero = 0;
};

/// The left operand as `round_blocks` gives it, with rows of whole blocks.
struct RoundedRows {
  int8_t* bytes = nullptr;
  float* scales = nullptr;
  float* sums = nullptr;
};

/// One panel of the result.
struct CompactPart {
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t first_column = 0;
  int64_t columns = 0;
  /// Those of the whole result. The finish has a bias.
  float* result = nullptr;
  int64_t result_step = 0;
  const Finish* finish = nullptr;
};

/// Writes the panel that starts at this column as floats.
void expand_panel(const CompactWeight& weight, int64_t column, float* floats);
/// For a row or two of `left`, which is row-major. The weight is widened in registers.
void multiply_compact(const CompactWeight& weight, const float* left, const CompactPart& part);
/// For a weight of integers.
void multiply_rounded(const CompactWeight& weight, const RoundedRows& left,
                      const CompactPart& part);

}  // namespace weft::internal
