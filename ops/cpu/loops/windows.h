// The windows of channels-last images, and the loops between them and rows.
#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::internal {

struct WindowShape {
  /// The floats that `gather_windows` may write past its end: the widest vector.
  static constexpr int64_t kSlack = 16;

  struct Axis {
    int64_t input = 1;
    int64_t output = 1;
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
  };

  int64_t window_floats() const { return down.kernel * across.kernel * channels; }

  int64_t channels = 0;
  Axis down;
  Axis across;
};

/// The cells of a window that lie inside the input, along one axis.
struct Reach {
  Reach(const WindowShape::Axis& axis, int64_t output)
      : start(output * axis.stride - axis.before), end(axis.kernel) {
    while (begin < end && start + begin * axis.dilation < 0) ++begin;
    while (begin < end && start + (end - 1) * axis.dilation >= axis.input) --end;
  }

  /// Where the window's first cell would lie.
  int64_t start;
  int64_t begin = 0;
  int64_t end;
};

/// The windows along one axis that lie wholly inside the input.
struct WholeWindows {
  explicit WholeWindows(const WindowShape::Axis& axis) {
    const auto windows_before = [&](int64_t cell) {
      return std::clamp<int64_t>((cell + axis.before + axis.stride - 1) / axis.stride, 0,
                                 axis.output);
    };
    begin = windows_before(0);
    end = std::max(begin, windows_before(axis.input - (axis.kernel - 1) * axis.dilation));
  }

  int64_t begin;
  int64_t end;
};

/// Copies `count` windows, each as [down, across, channels] with zeros for padding. They are
/// numbered through the whole batch.
void gather_windows(const WindowShape& shape, const float* x, int64_t first, int64_t count,
                    float* windows);
/// Its adjoint: adds such windows to the cells that they lie on.
void scatter_windows(const WindowShape& shape, const float* windows, int64_t first, int64_t count,
                     float* x);

}  // namespace weft::internal
