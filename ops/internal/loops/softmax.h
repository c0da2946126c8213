// Vector loops over the contiguous rows of a softmax.
#pragma once

#include <cstdint>

namespace weft::internal {

struct SoftmaxRows {
  int64_t rows = 0;
  int64_t columns = 0;
  bool logarithmic = false;
};

// A result may be written over any input.

/// A row that holds NaN or +infinity, or only -infinity, becomes NaN.
void softmax_rows(const SoftmaxRows& shape, const float* x, float* y);
void softmax_backward_rows(const SoftmaxRows& shape, const float* y, const float* gradient,
                           float* result);

}  // namespace weft::internal
