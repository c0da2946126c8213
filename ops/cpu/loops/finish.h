// Finish: what weft's own kernels do to a matrix of sums, whose columns are channels, before it
// leaves the cache.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

/// Any strides, in floats. One of zero repeats.
struct Matrix {
  /// The matrix that starts at this element. Null stays null.
  Matrix from(int64_t row, int64_t column) const {
    return {data == nullptr ? nullptr : data + row * row_step + column * column_step, row_step,
            column_step};
  }
  Matrix transposed() const { return {data, column_step, row_step}; }

  const float* data = nullptr;
  int64_t row_step = 0;
  int64_t column_step = 1;
};

/// The members apply in order. All but the last are cheap enough to apply in registers.
struct Finish {
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static constexpr size_t kMostSteps = 4;

  struct Step {
    PostOp::Kind kind = PostOp::Kind::Add;
    /// For a binary one. Its columns are contiguous, or it is one number.
    Matrix operand;
  };

  bool clamps() const { return low != -kInfinity || high != kInfinity; }
  /// Whether a gate follows the sums at once, and nothing follows it.
  bool only_gates() const {
    return num_steps == 1 && steps[0].kind == PostOp::Kind::Gate &&
           steps[0].operand.column_step == 1 && !clamps();
  }
  Finish from(int64_t row, int64_t column) const {
    Finish moved = *this;
    if (bias != nullptr) moved.bias += column;
    moved.residual = residual.from(row, column);
    for (size_t i = 0; i < num_steps; ++i)
      moved.steps[i].operand = steps[i].operand.from(row, column);
    return moved;
  }

  /// Either may be null.
  const float* bias = nullptr;
  Matrix residual;
  float low = -kInfinity;
  float high = kInfinity;
  size_t num_steps = 0;
  std::array<Step, kMostSteps> steps;
};

/// Applies only the `steps`, in place.
void finish_steps(const Finish& finish, float* result, int64_t result_step, int64_t rows,
                  int64_t columns);

/// Adds `count` terms to as many sums.
inline void add_into(float* sums, const float* terms, int64_t count) {
  const Finish addition{.num_steps = 1, .steps = {Finish::Step{PostOp::Kind::Add, {terms}}}};
  finish_steps(addition, sums, 0, 1, count);
}

}  // namespace weft::internal
