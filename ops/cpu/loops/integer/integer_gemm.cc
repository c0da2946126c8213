#include "weft/ops/cpu/loops/integer/integer_gemm.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "weft/ops/cpu/loops/gemm.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/integer/integer_gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/integer/byte_strip.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

/// A block of panels stays in the second-level cache while all rows pass over it.
constexpr int64_t kBlockBytes = 96 << 10;
constexpr int64_t kMostBlockColumns = 256;
/// The sums that are finished together. With few columns, they are those of several strips.
constexpr int64_t kHeldSums = kStripRows * kMostBlockColumns;
/// Around a higher zero point, large words are too common to be worth looking for.
constexpr int32_t kHighestQuietZero = 96;

/// A strip on its way through the panels.
struct StripPass : ByteStrip {
  int32_t left_zero;
  int64_t result_step;
  /// The next line to prefetch.
  const int32_t* ahead;
};

/// Adds the products of one word of each row with a row of a panel. Wide rows have been widened.
template <Arithmetic Kind, int Rows, int Vectors>
HWY_INLINE void add_row(Ints (&sums)[Rows][Vectors], const uint8_t* const (&rows)[Rows], int64_t k,
                        const int32_t* panel) {
  constexpr int kHalves = Kind == Arithmetic::Wide ? 2 : 1;
  HWY_UNROLL(2)
  for (int half = 0; half < kHalves; ++half) {
    Ints weights[Vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) {
      // The even bytes are the odd ones of what starts a byte earlier.
      const auto* const bytes = reinterpret_cast<const uint8_t*>(panel + v * kLanes);
      weights[v] = hn::BitCast(IntTag(), hn::LoadU(ByteTag(), bytes + half + 1 - kHalves));
      if constexpr (Kind == Arithmetic::Wide) weights[v] = odd_signed_bytes(weights[v]);
    }
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) {
      const Ints left = splat_word(rows[r] + kHalves * k + 4 * half);
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v)
        (Kind == Arithmetic::Wide ? add_pairs<Kind> : add_quads<Kind>)(sums[r][v], left,
                                                                       weights[v]);
    }
  }
}

template <Arithmetic Kind, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_bytes(StripPass& strip, const int32_t* panel,
                                             int32_t* result) {
  Ints sums[Rows][Vectors];
  HWY_UNROLL(4)
  for (int v = 0; v < Vectors; ++v) {
    const Ints start = hn::Mul(load_ints(panel + v * kLanes), splat_int(-strip.left_zero));
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) sums[r][v] = start;
  }
  const int32_t* ahead = strip.ahead;
  int64_t part = 0;
  do {
    const uint8_t* rows[Rows];
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) rows[r] = strip.rows[r][part];
    for (int64_t k = 0, end = 4 * strip.part_quads; k < end; k += 4, ahead += kLanes) {
      panel += kRowLanes;
      __builtin_prefetch(ahead, 0, 2);
      add_row<Kind>(sums, rows, k, panel);
    }
  } while (++part < strip.parts);
  strip.ahead = ahead;
  const int64_t step = strip.result_step;
  HWY_UNROLL(6)
  for (int r = 0; r < Rows; ++r) {
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v)
      hn::Store(sums[r][v], IntTag(), result + r * step + v * kLanes);
  }
}

template <Arithmetic Kind, int Vectors = kRowVectors>
HWY_INLINE void multiply_any(StripPass& strip, const int32_t* panel, int64_t rows, int64_t columns,
                             int32_t* result) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * kLanes)
      return multiply_any<Kind, Vectors - 1>(strip, panel, rows, columns, result);
  }
  if (rows > 4) return multiply_bytes<Kind, kStripRows, Vectors>(strip, panel, result);
  if (rows > 1) return multiply_bytes<Kind, 4, Vectors>(strip, panel, result);
  multiply_bytes<Kind, 1, Vectors>(strip, panel, result);
}

void subtract_weight_zeros(const IntegerGemm& gemm, const uint8_t* left, int64_t left_step,
                           const Sums& sums) {
  const hn::Repartition<uint64_t, ByteTag> wide;
  for (int64_t row = 0; row < sums.rows; ++row) {
    auto parts = hn::Zero(wide);
    for (int64_t k = 0; k < gemm.depth; k += 4 * kLanes)
      parts = hn::Add(
          parts, hn::SumsOf8(hn::LoadN(ByteTag(), left + row * left_step + k, gemm.depth - k)));
    const Ints total = splat_int(static_cast<int32_t>(
        static_cast<int64_t>(hn::ReduceSum(wide, parts)) - gemm.depth * gemm.left_zero));
    for (int64_t column = 0; column < sums.columns; column += kLanes) {
      const Vector zeros = hn::LoadN(FloatTag(), gemm.weight_zeros + sums.first_column + column,
                                     sums.columns - column);
      int32_t* const place = sums.data + row * sums.step + column;
      hn::Store(hn::Sub(load_ints(place), hn::Mul(hn::ConvertTo(IntTag(), zeros), total)), IntTag(),
                place);
    }
  }
}

/// `left` holds the rows of the sums from `first` on, and `panels` their columns. It is not
/// inlined, since the code and the stack for wide rows would then slow the others.
template <Arithmetic Kind>
HWY_NOINLINE HWY_FLATTEN void multiply_strips(const IntegerGemm& gemm, StripPass& strip,
                                              const ByteRows& left, int64_t first,
                                              const int32_t* panels, const Sums& sums) {
  const int64_t quads = (gemm.depth + 3) / 4;
  const int64_t part_quads = quads / left.parts;
  const int64_t words = quads + 1;
  const int32_t* const next_block = panels + sums.columns * words;

  for (int64_t row = 0; row < sums.rows; row += kStripRows) {
    const int64_t rows = std::min(kStripRows, sums.rows - row);
    std::array<const uint8_t*, kStripRows> starts;
    HWY_UNROLL(6)
    for (int64_t r = 0; r < kStripRows; ++r) {
      const int64_t own = first + row + std::min(r, rows - 1);
      starts[r] = left.data + own * left.step;
      strip.rows[r] = left.places != nullptr ? left.places + own * left.parts : &starts[r];
    }
    strip.parts = left.parts;
    strip.part_quads = part_quads;
    if (strip.ahead < next_block || strip.ahead >= next_block + sums.columns * words)
      strip.ahead = next_block;
    const auto multiply = [&]<Arithmetic Used>() HWY_ATTR {
      for (int64_t column = 0; column < sums.columns; column += kRowLanes)
        multiply_any<Used>(strip, panels + column * words, rows, sums.columns - column,
                           sums.data + row * sums.step + column);
    };
    if constexpr (Kind == Arithmetic::Wide) {
      LargeWords large;
      if (kHasNarrow && gemm.left_zero < kHighestQuietZero && large.find(strip, rows)) {
        multiply.template operator()<kHasNarrow ? Arithmetic::Narrow : Kind>();
        large.mend(panels, words, sums, row);
        continue;
      }
      for (int64_t r = 0; r < kStripRows; ++r) {
        int32_t* const pairs = gemm.scratch + std::min(r, rows - 1) * widened_words(quads);
        if (r < rows) widen_to_pairs(strip, r, pairs);
        starts[r] = reinterpret_cast<const uint8_t*>(pairs);
        strip.rows[r] = &starts[r];
      }
      strip.parts = 1;
      strip.part_quads = quads;
    }
    multiply.template operator()<Kind>();
  }
}

HWY_FLATTEN void multiply_block_of_bytes(const IntegerGemm& gemm, const ByteRows& left,
                                         const Sums& whole) {
  HWY_ALIGN std::array<int32_t, kHeldSums> buffer;
  StripPass strip{.left_zero = gemm.left_zero, .ahead = gemm.panels};
  const int64_t words = (gemm.depth + 3) / 4 + 1;
  const int64_t width =
      std::clamp(kBlockBytes / (4 * words) / kRowLanes * kRowLanes, kRowLanes, kMostBlockColumns);
  for (int64_t first = 0; first < whole.columns; first += width) {
    Sums sums{.data = buffer.data(),
              .first_column = gemm.result_column + whole.first_column + first,
              .columns = std::min(width, whole.columns - first)};
    strip.result_step = sums.step = (sums.columns + kLanes - 1) / kLanes * kLanes;
    const int64_t held_rows = kHeldSums / sums.step / kStripRows * kStripRows;
    for (int64_t row = 0; row < whole.rows; row += held_rows) {
      sums.first_row = whole.first_row + row;
      sums.rows = std::min(held_rows, whole.rows - row);
      with_arithmetic(gemm.arithmetic, [&]<Arithmetic Kind>() HWY_ATTR {
        multiply_strips<Kind>(gemm, strip, left, row,
                              gemm.panels + (whole.first_column + first) * words, sums);
      });
      if (gemm.weight_zeros != nullptr)
        subtract_weight_zeros(gemm, left.data + row * left.step, left.step, sums);
      gemm.finish.apply(sums);
    }
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(multiply_block_of_bytes);

int64_t IntegerGemm::scratch_bytes(int64_t depth) {
  return 4 * kStripRows * widened_words((depth + 3) / 4);
}

int64_t packed_words(int64_t depth, int64_t columns) {
  return packed_floats((depth + 3) / 4 + 1, columns);
}

void pack_quads(const int8_t* weight, int64_t depth, int64_t columns, int32_t* panels) {
  const int64_t width = panel_width();
  const int64_t panel_words = packed_words(depth, 1);
  std::fill_n(panels, packed_words(depth, columns), 0);
  for (int64_t column = 0; column < columns; ++column, weight += depth) {
    int32_t* word = panels + column / width * panel_words + column % width;
    *word = std::accumulate(weight, weight + depth, 0);
    for (int64_t k = 0; k + 4 <= depth; k += 4) std::memcpy(word += width, weight + k, 4);
    if (depth % 4 != 0) std::memcpy(word + width, weight + depth / 4 * 4, depth % 4);
  }
}

void IntegerGemm::run(const ByteRows& left, int64_t first_row, int64_t rows, int64_t first_column,
                      int64_t columns) const {
  WEFT_DISPATCH(multiply_block_of_bytes)
  (*this, left, {nullptr, 0, first_row, rows, first_column, columns});
}

}  // namespace weft::internal
#endif
