// The matrix product of floats, on one thread.
//
// The right operand is read in panels: a few vectors of columns, stored row after row. Their width
// depends only on the CPU, so a weight is packed once for all sizes of the left operand.
#pragma once

#include <cstdint>

#include "weft/ops/cpu/loops/finish.h"

namespace weft::internal {

/// The rows of the result that are computed together.
inline constexpr int64_t kStripRows = 6;

/// The columns in a panel.
int64_t panel_width();
inline int64_t packed_floats(int64_t depth, int64_t columns) {
  return (columns + panel_width() - 1) / panel_width() * panel_width() * depth;
}
/// Writes `packed_floats`. One of the matrix's steps must be 1.
void pack_panels(const Matrix& right, int64_t depth, int64_t columns, float* panels);

/// result = left * right, none of them empty.
struct Gemm {
  /// What `run` needs, unless there are `panels` and the rows of `left` are contiguous.
  static constexpr int64_t kScratchFloats = 88 * 1024;

  /// Up to this depth the result is written once, and so may replace the operand of a lone gate.
  static constexpr int64_t kDepthAtOnce = 256;

  /// A block of the result, whose first column starts a panel.
  Gemm part(int64_t first_row, int64_t num_rows, int64_t first_column, int64_t num_columns) const;
  void run(float* scratch) const;

  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  /// One step of each operand must be 1.
  Matrix left;
  /// Read if there are no `panels`.
  Matrix right;
  const float* panels = nullptr;
  /// Its columns are contiguous.
  float* result = nullptr;
  int64_t result_step = 0;
  /// Adds to the result, in place of the finish's bias.
  bool accumulates = false;
  Finish finish;
  /// The panels to prefetch while the last block is used. Null means those that follow in memory.
  const float* next_panels = nullptr;
};

}  // namespace weft::internal
