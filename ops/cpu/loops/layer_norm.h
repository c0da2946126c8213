// Vector loops that normalise each row of a matrix, and take a gradient back through that.
#pragma once

#include <cstdint>

namespace weft::internal {

struct NormRows {
  int64_t rows = 0;
  int64_t columns = 0;
  float epsilon = 0;
  const float* x = nullptr;
  /// Per column.
  const float* scale = nullptr;
};

/// Also writes the mean and the variance of each row. `y` may be `x`.
void normalize_rows(const NormRows& rows, const float* shift, float* y, float* means,
                    float* variances);

struct NormGradients {
  const float* of_y = nullptr;
  /// It may be `of_y` or `x`.
  float* of_x = nullptr;
  /// Per column, summed over these rows.
  float* of_scale = nullptr;
  float* of_shift = nullptr;
};

void normalize_rows_backward(const NormRows& rows, const float* means, const float* variances,
                             const NormGradients& gradients);

}  // namespace weft::internal
