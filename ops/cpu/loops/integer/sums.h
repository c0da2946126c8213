// What becomes of a matrix of integer sums, whose columns are channels, before it leaves the cache.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/ops/cpu/loops/finish.h"
#include "weft/ops/ir/steps.h"

namespace weft::internal {

/// A block of sums, and its place in the whole result. Its rows are padded to whole vectors.
struct Sums {
  int32_t* data = nullptr;
  int64_t step = 0;
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t first_column = 0;
  int64_t columns = 0;
};

/// The members apply in order.
struct SumFinish {
  /// It may change the sums.
  void apply(const Sums& sums) const;

  /// One for each column. Null means that the result is the sums themselves.
  const float* scales = nullptr;
  float scale = 1;
  /// Null, or one for so many rows.
  const float* row_scales = nullptr;
  int64_t rows_per_scale = 1;
  /// It has a bias. With `last`, it has nothing else but an activation, and with `first` not that.
  Finish finish;
  /// A rounding on the way to the residual.
  std::optional<Steps> first;
  /// Null, or laid out like the result.
  const uint8_t* residual = nullptr;
  Steps residual_steps;
  /// Without these, the result is floats.
  std::optional<Steps> last;

  void* result = nullptr;
  int64_t result_step = 0;
};

}  // namespace weft::internal
