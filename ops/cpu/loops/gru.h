// The element-wise part of one step of a GRU, for some units of every example.
#pragma once

#include <cstdint>

namespace weft::internal {

/// Each pointer is to the first of those units in a [batch, units] matrix.
struct GruStep {
  int64_t batch = 0;
  int64_t units = 0;
  /// How many of the units to work on.
  int64_t count = 0;
  const float* hidden_before = nullptr;
  /// The hidden state's share of the candidate, which the reset gate scales.
  const float* recalled = nullptr;
  /// [batch, 3, units]: update, reset, candidate.
  float* gates = nullptr;
};

/// Activates the gates in place.
void gru_forward(const GruStep& step, float* hidden);

/// Replaces the activated gates by the gradients of the inputs' share, and writes those of the
/// hidden state's share likewise. Of `hidden_gradient` it leaves what passes by the gates.
void gru_backward(const GruStep& step, float* product_gradients, float* hidden_gradient);

}  // namespace weft::internal
