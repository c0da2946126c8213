// The element-wise part of one step of an LSTM, for some units of every example.
#pragma once

#include <cstdint>

namespace weft::internal {

/// Each pointer is to the first of those units in a [batch, units] matrix.
struct LstmStep {
  int64_t batch = 0;
  int64_t units = 0;
  /// How many of the units to work on.
  int64_t count = 0;
  const float* cell_before = nullptr;
  /// [batch, 4, units]: input, forget, candidate, output.
  float* gates = nullptr;
};

/// Activates the gates in place.
void lstm_forward(const LstmStep& step, float* cell, float* hidden);

/// Replaces the activated gates by the gradients of their sums, and the gradient of the cell by
/// that of the cell before.
void lstm_backward(const LstmStep& step, const float* cell, const float* hidden_gradient,
                   float* cell_gradient);

}  // namespace weft::internal
