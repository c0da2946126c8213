// The depthwise convolution of channels-last images of bytes, with two axes or one.
//
// Four lines of the input are interleaved, so that a word holds a column of a window.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/ops/cpu/loops/integer/arithmetic.h"
#include "weft/ops/cpu/loops/integer/sums.h"
#include "weft/ops/cpu/loops/windows.h"

namespace weft::internal {

struct ByteDepthwise {
  /// The words for one position of the filters: the channels, padded to the widest vector.
  int64_t pitch() const { return (shape.channels + 15) / 16 * 16; }
  /// How many times four lines a window has.
  int64_t bands() const { return (shape.down.kernel + 3) / 4; }
  int64_t packed_words() const { return (1 + bands() * terms * shape.across.kernel) * pitch(); }
  /// `filters` are [channels, down, across], and each has a zero point. The first row that is
  /// written holds their sums.
  void pack(const int8_t* filters, const float* zeros, int32_t* words) const;

  /// The cells of a line that are computed together, so that their input stays in the nearest
  /// cache.
  int64_t piece_cells() const {
    const int64_t unit = shape.across.output % 7 == 0 ? 7 : 8;
    return std::min(shape.across.output, std::max<int64_t>(2048 / (pitch() * unit), 1) * unit);
  }
  /// The cells of the input under so many of the result.
  int64_t reach(int64_t cells) const {
    return (cells - 1) * shape.across.stride + (shape.across.kernel - 1) * shape.across.dilation +
           1;
  }
  /// Those of a piece's interleaved input, with room to write whole vectors.
  int64_t band_words() const { return (reach(piece_cells()) * shape.channels + 127) / 64 * 64; }
  int64_t scratch_bytes() const { return 4 * (piece_cells() * pitch() + bands() * band_words()); }

  /// Computes lines begin..end-1 of the result, counted through the whole batch.
  void run(int64_t begin, int64_t end, void* scratch) const;

  WindowShape shape;
  Arithmetic arithmetic = Arithmetic::Wide;
  /// A weight less its zero point is the sum of so many signed bytes: 1 without zero points,
  /// else 3.
  int64_t terms = 1;
  const uint8_t* x = nullptr;
  uint8_t x_zero = 0;
  const int32_t* weights = nullptr;
  SumFinish finish;
};

}  // namespace weft::internal
