// Vector loops over the contiguous rows of a softmax.
#pragma once

#include <cstdint>
#include <limits>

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

/// Rows of attention's scores, `step` floats apart. That leaves room to fill a last vector.
struct ScoreRows {
  int64_t columns = 0;
  int64_t step = 0;
  float scale = 1;
  /// A row of minus infinity gives zeros, and not NaN.
  bool zero_if_barred = false;
  /// A bias of at most this takes the place of its score. None is at most NaN.
  float replaces_up_to = std::numeric_limits<float>::quiet_NaN();
  bool is_causal = false;
};

/// Replaces the scores by softmax(scale * scores + bias). The bias may be null. With `is_causal`
/// the last row sees all columns, and each row before it one less.
void attention_weights(const ScoreRows& shape, int64_t rows, const float* bias, int64_t bias_step,
                       float* scores);
/// Replaces the gradient of those weights by that of the scores.
void attention_weights_backward(const ScoreRows& shape, int64_t rows, const float* weights,
                                float* gradient);

}  // namespace weft::internal
