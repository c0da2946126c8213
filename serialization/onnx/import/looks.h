// What the elements of an initializer tell of its origin.
#pragma once

#include <cstdint>

#include "weft/core/tensor.h"

namespace weft::internal {

/// Whether it has elements, and floating-point ones that a weight's f32 can hold.
bool could_train(const Tensor& tensor);
/// The number of its axes whose size is not 1.
int64_t long_axes(const Tensor& tensor);

// These take a tensor that could train.

/// Whether all elements are equal, as those of a bias or a norm are before training.
bool is_uniform(const Tensor& tensor);
/// A mask or a grid of positions, which training would not have left so round.
bool is_pattern(const Tensor& tensor);
/// A table whose columns are waves, as for sinusoidal and rotary positions.
bool is_sinusoidal(const Tensor& tensor);
/// Pairs of coordinates whose first and last are opposite, as for relative positions.
bool is_centred_grid(const Tensor& tensor);

}  // namespace weft::internal
