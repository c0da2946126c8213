#include "weft/ops/cpu/loops/integer/byte_depthwise.h"

#include <algorithm>
#include <array>
#include <utility>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/integer/byte_depthwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/integer/dot.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

/// Writes `count` cells from the cell `first` on, of a band of the windows of one line.
HWY_INLINE void interleave(const ByteDepthwise& job, int64_t line, int64_t band, int64_t first,
                           int64_t count, int32_t* words) {
  constexpr int64_t kBytes = 4 * kLanes;
  const auto [channels, down, across] = job.shape;
  const int64_t begin = std::clamp<int64_t>(-first, 0, count);
  const int64_t end = std::clamp(across.input - first, begin, count);
  const auto padding = hn::Set(ByteTag(), job.x_zero);
  const auto pad = [&](int64_t from, int64_t to) HWY_ATTR {
    for (int64_t at = from * channels; at < to * channels; at += kLanes)
      hn::StoreU(hn::BitCast(IntTag(), padding), IntTag(), words + at);
  };
  std::array<const uint8_t*, 4> rows{};
  for (int64_t i = 0; i < 4 && 4 * band + i < down.kernel && end > begin; ++i) {
    const int64_t at =
        line % down.output * down.stride - down.before + (4 * band + i) * down.dilation;
    if (at >= 0 && at < down.input)
      rows[i] = job.x +
                ((line / down.output * down.input + at) * across.input + first + begin) * channels;
  }
  pad(0, begin);
  int32_t* const inside = words + begin * channels;
  const auto write = [&](int64_t at, int64_t length) HWY_ATTR {
    const auto load = [&](const uint8_t* row) HWY_ATTR {
      return row == nullptr     ? padding
             : length == kBytes ? hn::LoadU(ByteTag(), row + at)
                                : hn::LoadN(ByteTag(), row + at, length);
    };
    const auto pairs = [&](int row) HWY_ATTR {
      const auto upper = across_blocks<true>(load(rows[row]));
      const auto lower = across_blocks<true>(load(rows[row + 1]));
      return std::pair(hn::BitCast(ShortTag(), hn::InterleaveLower(ByteTag(), upper, lower)),
                       hn::BitCast(ShortTag(), hn::InterleaveUpper(ByteTag(), upper, lower)));
    };
    const auto [first_top, last_top] = pairs(0);
    const auto [first_bottom, last_bottom] = pairs(2);
    const auto store = [&](auto quads, int v) HWY_ATTR {
      hn::StoreU(hn::BitCast(IntTag(), quads), IntTag(), inside + at + v * kLanes);
    };
    store(hn::InterleaveLower(ShortTag(), first_top, first_bottom), 0);
    store(hn::InterleaveUpper(ShortTag(), first_top, first_bottom), 1);
    store(hn::InterleaveLower(ShortTag(), last_top, last_bottom), 2);
    store(hn::InterleaveUpper(ShortTag(), last_top, last_bottom), 3);
  };
  const int64_t length = (end - begin) * channels;
  for (int64_t at = 0; at + kBytes <= length; at += kBytes) write(at, kBytes);
  if (length % kBytes != 0) write(length / kBytes * kBytes, length % kBytes);
  pad(end, count);
}

/// What the innermost loop needs, in words.
struct Filtering {
  int64_t pitch;
  int64_t stride;
  int64_t gap;
  int64_t width;
  int64_t band_step;
  int64_t bands;
  int64_t terms;
};

/// `Cells` neighbours along a line, in one vector of channels.
template <Arithmetic Kind, int Cells>
HWY_INLINE void convolve_cells(const Filtering& how, Ints start, const int32_t* words,
                               const int32_t* weights, int32_t* result) {
  Ints sums[Cells];
  HWY_UNROLL(8)
  for (int cell = 0; cell < Cells; ++cell) sums[cell] = start;
  for (int64_t band = 0; band < how.bands; ++band, words += how.band_step) {
    for (int64_t term = 0; term < how.terms; ++term) {
      for (int64_t i = 0; i < how.width; ++i) {
        const Ints weight = load_ints(weights += how.pitch);
        HWY_UNROLL(8)
        for (int cell = 0; cell < Cells; ++cell)
          add_quads<Kind>(sums[cell], load_ints(words + i * how.gap + cell * how.stride), weight);
      }
    }
  }
  HWY_UNROLL(8)
  for (int cell = 0; cell < Cells; ++cell)
    hn::Store(sums[cell], IntTag(), result + cell * how.pitch);
}

/// With `IsUsual`, the filters are one band of three columns, and those loops are unrolled.
template <Arithmetic Kind, int Cells, bool IsUsual>
HWY_NOINLINE HWY_FLATTEN void convolve_piece(const ByteDepthwise& job, Filtering how,
                                             const int32_t* words, int64_t count, int32_t* result) {
  if constexpr (IsUsual) {
    how.width = 3;
    how.bands = how.terms = 1;
  }
  const int32_t* const weights = job.weights;
  const Ints zero = splat_int(-job.x_zero);
  for (int64_t channel = 0, channels = job.shape.channels; channel < channels; channel += kLanes) {
    const Ints start = hn::Mul(load_ints(weights + channel), zero);
    for (int64_t cell = 0; cell < count; cell += Cells)
      convolve_cells<Kind, Cells>(how, start, words + cell * how.stride + channel,
                                  weights + channel, result + cell * how.pitch + channel);
  }
}

HWY_FLATTEN void convolve_byte_lines(const ByteDepthwise& job, int64_t begin, int64_t end,
                                     void* scratch) {
  const auto [channels, down, across] = job.shape;
  const Filtering how{job.pitch(),   across.stride * channels, across.dilation * channels,
                      across.kernel, job.band_words(),         job.bands(),
                      job.terms};
  const bool is_usual = how.width == 3 && how.bands == 1 && how.terms == 1;
  const int64_t piece = job.piece_cells();
  auto* const sums = static_cast<int32_t*>(scratch);
  int32_t* const words = sums + piece * how.pitch;
  for (int64_t line = begin; line < end; ++line) {
    for (int64_t first = 0; first < across.output; first += piece) {
      const int64_t count = std::min(piece, across.output - first);
      for (int64_t band = 0; band < how.bands; ++band)
        interleave(job, line, band, first * across.stride - across.before, job.reach(count),
                   words + band * how.band_step);
      with_arithmetic(job.arithmetic, [&]<Arithmetic Kind>() HWY_ATTR {
        int64_t done = 0;
        const auto take = [&]<int Cells>() HWY_ATTR {
          const int64_t cells = (count - done) / Cells * Cells;
          if (cells == 0) return;
          (is_usual ? convolve_piece<Kind, Cells, true>
                    : convolve_piece<Kind, Cells, false>)(job, how, words + done * how.stride,
                                                          cells, sums + done * how.pitch);
          done += cells;
        };
        if (count % 7 == 0) take.template operator()<7>();
        take.template operator()<4>();
        take.template operator()<1>();
      });
      job.finish.apply({sums, how.pitch, line * across.output + first, count, 0, channels});
    }
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(convolve_byte_lines);

void ByteDepthwise::pack(const int8_t* filters, const float* zeros, int32_t* words) const {
  std::fill_n(words, packed_words(), 0);
  const int64_t width = shape.across.kernel;
  for (int64_t channel = 0; channel < shape.channels; ++channel) {
    for (int64_t cell = 0; cell < shape.down.kernel * width; ++cell) {
      const int64_t line = cell / width;
      int rest = *filters++ - static_cast<int>(zeros[channel]);
      words[channel] += rest;
      for (int64_t term = 0; term < terms; ++term) {
        int32_t* const word =
            words + (1 + (line / 4 * terms + term) * width + cell % width) * pitch() + channel;
        const int part = std::clamp(rest, -128, 127);
        reinterpret_cast<int8_t*>(word)[line % 4] = static_cast<int8_t>(part);
        rest -= part;
      }
    }
  }
}

void ByteDepthwise::run(int64_t begin, int64_t end, void* scratch) const {
  WEFT_DISPATCH(convolve_byte_lines)(*this, begin, end, scratch);
}

}  // namespace weft::internal
#endif
