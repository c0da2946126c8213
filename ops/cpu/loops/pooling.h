// Vector loops that pool channels-last images. oneDNN's drop NaN, and miscount under ceil mode.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace weft::internal {

struct PoolShape {
  /// The part of one window that lies inside the input, along one axis.
  struct Cells {
    /// In floats from the start of the image.
    int64_t offset = 0;
    int64_t count = 0;
    /// What an average divides by.
    int64_t divisor = 0;
  };
  struct Axis {
    /// One per output.
    std::vector<Cells> windows;
    /// The floats from one cell of a window to the next.
    int64_t step = 0;
  };

  /// The outputs along the innermost axis form a line.
  int64_t lines_per_image() const {
    return std::ssize(axes[0].windows) * std::ssize(axes[1].windows);
  }

  bool is_max = false;
  int64_t channels = 0;
  /// The floats from one cell of the result to the next.
  int64_t result_pitch = 0;
  int64_t image_floats = 0;
  /// An image with fewer axes gains leading ones of size 1.
  std::array<Axis, 3> axes;
};

/// Computes lines begin..end-1, counted through the whole batch.
void pool_lines(const PoolShape& shape, const float* x, float* y, int64_t begin, int64_t end);

struct PoolGradient {
  const float* x = nullptr;
  const float* y = nullptr;
  const float* y_gradient = nullptr;
  float* x_gradient = nullptr;
};

/// Computes the gradient of one image of the batch.
void pool_backward_image(const PoolShape& shape, const PoolGradient& data, int64_t image);

}  // namespace weft::internal
