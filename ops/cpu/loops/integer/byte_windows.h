// The windows of channels-last images of bytes, and the loop that copies them into rows.
#pragma once

#include <array>
#include <cstdint>

#include "weft/ops/cpu/loops/windows.h"

namespace weft::internal {

struct ByteWindows {
  /// The bytes that `gather` may write past its end: the widest vector.
  static constexpr int64_t kSlack = 64;

  int64_t cells() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
  /// Whether each line of a window is one run of whole words in the image.
  bool has_plain_lines(int64_t taken) const {
    return taken == channels && axes[2].dilation == 1 && axes[2].kernel * taken % 4 == 0;
  }
  /// Copies `count` windows, numbered through the batch, `step` bytes apart. Each takes `taken`
  /// channels of each cell, and `filler` for padding. For plain lines, `places` may be given. It
  /// gets the address of each line of each window, and only those with padding are copied.
  void gather(const uint8_t* x, int64_t taken, uint8_t filler, int64_t first, int64_t count,
              uint8_t* rows, int64_t step, const uint8_t** places) const;

  int64_t channels = 0;
  /// An image with fewer axes gains leading ones of size 1.
  std::array<WindowShape::Axis, 3> axes;
};

}  // namespace weft::internal
