// A block of panels stays in the second-level cache, and the next one is prefetched meanwhile. Each
// strip of the left operand stays in the first while it passes over the block, a tile at a time.
#include "weft/ops/internal/loops/gemm.h"

#include <algorithm>
#include <array>
#include <cstring>

// clang-format off
#include "weft/core/internal/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/internal/loops/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/internal/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

constexpr int64_t kLanes = hn::MaxLanes(FloatTag());
/// As many as leave registers for a row of the panel and a broadcast.
constexpr int kPanelVectors = kLanes == 16 ? 4 : 2;
constexpr int64_t kWidth = kPanelVectors * kLanes;

/// The depth of a block, its floats, and the rows that pass over it before the next one.
struct Blocking {
  int64_t depth;
  int64_t floats;
  int64_t rows;
};
constexpr Blocking kPacked{384, 40 * 1024, 80 * kStripRows};
/// A block that must be packed first has no successor to share the cache with.
constexpr Blocking kUnpacked{256, 64 * 1024, 400 * kStripRows};
/// How much of a transposed left operand is gathered at a time: whole cache lines, and whole
/// strips.
constexpr int64_t kGatheredRows = 8 * kStripRows;
constexpr int64_t kGatheredFloats = kPacked.depth * kGatheredRows;
static_assert(kGatheredFloats + kUnpacked.floats <= Gemm::kScratchFloats);

/// A few rows of the left operand, times a block of panels.
struct Strip {
  Matrix left;
  int64_t depth;
  int64_t columns;
  const float* panels;
  int64_t panel_step;
  /// From a panel to this strip's share of the one to prefetch, and the share of each four rows.
  int64_t prefetch_offset;
  int64_t prefetch_step;
  float* result;
  int64_t result_step;
  /// What the sums start from. Null means zeros.
  Matrix start;
  Matrix residual;
  bool clamps;
  float low;
  float high;
};

/// With `Ends`, the last vector may be short.
template <int Rows, int Vectors, bool Ends>
HWY_INLINE void multiply_tile(const Strip& strip, const float* panel, int64_t column) {
  const int64_t last_lanes = Ends ? strip.columns - column - (Vectors - 1) * kLanes : kLanes;
  const auto is_short = [&](int i) { return i % Vectors == Vectors - 1 && last_lanes < kLanes; };
  const auto load = [&](const Matrix& matrix, int i) HWY_ATTR {
    const float* from = matrix.data + i / Vectors * matrix.row_step + column + i % Vectors * kLanes;
    return is_short(i) ? hn::LoadN(FloatTag(), from, last_lanes) : hn::LoadU(FloatTag(), from);
  };
  Vector sums[Rows * Vectors];
  if (strip.start.data == nullptr) {
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) sums[i] = splat(0);
  } else {
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) sums[i] = load(strip.start, i);
  }

  const float* left = strip.left.data;
  const int64_t row_step = strip.left.row_step;
  const int64_t depth_step = strip.left.column_step;
  const float* ahead = panel + strip.prefetch_offset;
  const auto add_products = [&]() HWY_ATTR __attribute__((always_inline)) {
    Vector right[Vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) right[v] = hn::LoadU(FloatTag(), panel + v * kLanes);
    HWY_UNROLL(6)
    for (int row = 0; row < Rows; ++row) {
      const Vector factor = splat(left[row * row_step]);
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v)
        sums[row * Vectors + v] = hn::MulAdd(factor, right[v], sums[row * Vectors + v]);
    }
    left += depth_step;
    panel += kWidth;
  };
  for (int64_t fours = strip.depth / 4; fours > 0; --fours, ahead += strip.prefetch_step) {
    __builtin_prefetch(ahead, 0, 2);
    HWY_UNROLL(4)
    for (int k = 0; k < 4; ++k) add_products();
  }
  for (int64_t rest = strip.depth % 4; rest > 0; --rest) add_products();

  if (strip.residual.data != nullptr) {
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) sums[i] = hn::Add(sums[i], load(strip.residual, i));
  }
  if (strip.clamps) {
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i)
      sums[i] = clamp(sums[i], splat(strip.low), splat(strip.high));
  }
  float* const result = strip.result + column;
  const int64_t result_step = strip.result_step;
  HWY_UNROLL(24)
  for (int i = 0; i < Rows * Vectors; ++i) {
    float* const to = result + i / Vectors * result_step + i % Vectors * kLanes;
    is_short(i) ? hn::StoreN(sums[i], FloatTag(), to, last_lanes)
                : hn::StoreU(sums[i], FloatTag(), to);
  }
}

template <int Rows, int Vectors = 1>
HWY_NOINLINE void multiply_last_tile(const Strip& strip, const float* panel, int64_t column) {
  if constexpr (Vectors < kPanelVectors) {
    if (strip.columns - column > Vectors * kLanes)
      return multiply_last_tile<Rows, Vectors + 1>(strip, panel, column);
  }
  multiply_tile<Rows, Vectors, true>(strip, panel, column);
}

template <int Rows>
HWY_NOINLINE void multiply_strip(const Strip& strip) {
  const float* panel = strip.panels;
  int64_t column = 0;
  for (; column + kWidth <= strip.columns; column += kWidth, panel += strip.panel_step) {
    multiply_tile<Rows, kPanelVectors, false>(strip, panel, column);
  }
  if (column < strip.columns) multiply_last_tile<Rows>(strip, panel, column);
}

constexpr std::array kStrips = {multiply_strip<1>, multiply_strip<2>, multiply_strip<3>,
                                multiply_strip<4>, multiply_strip<5>, multiply_strip<6>};
static_assert(kStrips.size() == kStripRows);

/// Writes the transpose of four rows of four.
HWY_INLINE void transpose_square(const float* from, int64_t from_step, float* to, int64_t to_step) {
  const hn::Full128<float> d;
  const auto row = [&](int i) HWY_ATTR { return hn::LoadU(d, from + i * from_step); };
  const auto even_low = hn::InterleaveLower(d, row(0), row(2));
  const auto even_high = hn::InterleaveUpper(d, row(0), row(2));
  const auto odd_low = hn::InterleaveLower(d, row(1), row(3));
  const auto odd_high = hn::InterleaveUpper(d, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(d, even_low, odd_low), d, to);
  hn::StoreU(hn::InterleaveUpper(d, even_low, odd_low), d, to + to_step);
  hn::StoreU(hn::InterleaveLower(d, even_high, odd_high), d, to + 2 * to_step);
  hn::StoreU(hn::InterleaveUpper(d, even_high, odd_high), d, to + 3 * to_step);
}

void pack(const Matrix& matrix, int64_t depth, int64_t columns, float* panels) {
  const Matrix right = matrix;
  const auto place = [=](int64_t k, int64_t column) {
    return panels + (column / kWidth * depth + k) * kWidth + column % kWidth;
  };
  // The lanes past the last column are computed on, so they must not hold a slow denormal.
  if (columns % kWidth != 0) std::fill_n(place(0, columns / kWidth * kWidth), depth * kWidth, 0.0F);
  int64_t done_depth = depth;
  int64_t done_columns = columns / kLanes * kLanes;
  if (right.column_step == 1) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t column = 0; column < done_columns; column += kLanes) {
        hn::StoreU(hn::LoadU(FloatTag(), right.data + k * right.row_step + column), FloatTag(),
                   place(k, column));
      }
    }
  } else {
    done_depth = depth / 4 * 4;
    done_columns = columns / 4 * 4;
    for (int64_t column = 0; column < done_columns; column += 4) {
      const float* const from = right.data + column * right.column_step;
      float* const to = place(0, column);
      for (int64_t k = 0; k < done_depth; k += 4)
        transpose_square(from + k, right.column_step, to + k * kWidth, kWidth);
    }
  }
  for (int64_t k = done_columns == columns ? done_depth : 0; k < depth; ++k) {
    for (int64_t column = k < done_depth ? done_columns : 0; column < columns; ++column)
      *place(k, column) = *right.from(k, column).data;
  }
}

/// Copies whole strips of a transposed operand, each as [depth, kStripRows].
void gather_strips(const Matrix& left, int64_t strips, int64_t depth, float* gathered) {
  const float* from = left.data;
  const int64_t step = left.column_step;
  for (int64_t k = 0; k < depth; ++k, from += step) {
    for (int64_t line = 0; line <= kGatheredRows; line += 16)
      __builtin_prefetch(from + 16 * step + line);
    for (int64_t strip = 0; strip < strips; ++strip) {
      std::memcpy(gathered + (strip * depth + k) * kStripRows, from + strip * kStripRows,
                  kStripRows * sizeof(float));
    }
  }
}

/// Part of the depth, times a block of the panels.
struct Block {
  int64_t first_depth;
  int64_t depth;
  const float* panels;
  int64_t panel_step;
  /// From these panels to those of the next block.
  int64_t next_offset;
};

void multiply_block(const Gemm& gemm, const Block& block, float* gathered) {
  const Finish& finish = gemm.finish;
  const bool is_last = block.first_depth + block.depth == gemm.depth;
  const bool continues = block.first_depth > 0 || gemm.accumulates;
  const int64_t strips = (gemm.rows + kStripRows - 1) / kStripRows;
  const int64_t share = (4 * kWidth + strips - 1) / strips;
  Strip strip{.depth = block.depth,
              .columns = gemm.columns,
              .panels = block.panels,
              .panel_step = block.panel_step,
              .prefetch_offset = block.next_offset,
              .prefetch_step = share,
              .result_step = gemm.result_step,
              .clamps = is_last && finish.clamps(),
              .low = finish.low,
              .high = finish.high};
  const bool gathers =
      gemm.left.row_step == 1 && gemm.left.column_step > 32 && gemm.columns > kWidth;

  for (int64_t row = 0, rows = 0; row < gemm.rows; row += rows) {
    const int64_t remaining = gemm.rows - row;
    // Two strips of four are faster than one of six and one of two.
    rows = remaining > kStripRows && remaining < kStripRows + 4 && !gathers
               ? (remaining + 1) / 2
               : std::min(remaining, kStripRows);
    strip.left = gemm.left.from(row, block.first_depth);
    if (gathers && rows == kStripRows) {
      if (row % kGatheredRows == 0)
        gather_strips(strip.left, std::min(remaining, kGatheredRows) / kStripRows, block.depth,
                      gathered);
      strip.left = {gathered + row % kGatheredRows * block.depth, 1, kStripRows};
    }
    strip.result = gemm.result + row * gemm.result_step;
    strip.start = continues ? Matrix{strip.result, gemm.result_step} : Matrix{finish.bias};
    if (is_last) strip.residual = finish.residual.from(row, 0);
    kStrips[rows - 1](strip);
    if (is_last && finish.num_steps > 0)
      finish_steps(finish.from(row, 0), strip.result, gemm.result_step, rows, gemm.columns);
    strip.prefetch_offset += share * (block.depth / 4);
  }
}

/// The size of the fewest equal parts of at most `most`, in whole units.
int64_t even_part(int64_t total, int64_t most, int64_t unit) {
  const int64_t parts = (total + most - 1) / most;
  return ((total + parts - 1) / parts + unit - 1) / unit * unit;
}

void multiply(const Gemm& gemm, float* scratch) {
  const bool is_packed = gemm.panels != nullptr;
  const Blocking& most = is_packed ? kPacked : kUnpacked;
  // A single strip reads each panel once, and is best left to stream through it.
  const int64_t depth_step = is_packed && gemm.rows <= kStripRows && gemm.left.column_step == 1
                                 ? gemm.depth
                                 : even_part(gemm.depth, most.depth, 4);
  const int64_t column_step = even_part(
      gemm.columns, std::max(most.floats / depth_step / kWidth, int64_t{1}) * kWidth, kWidth);
  const int64_t row_step = even_part(gemm.rows, most.rows, kStripRows);
  for (int64_t row = 0; row < gemm.rows; row += row_step) {
    for (int64_t column = 0; column < gemm.columns; column += column_step) {
      const Gemm part = gemm.part(row, std::min(row_step, gemm.rows - row), column,
                                  std::min(column_step, gemm.columns - column));
      for (int64_t k = 0; k < gemm.depth; k += depth_step) {
        const int64_t depth = std::min(depth_step, gemm.depth - k);
        Block block{k, depth, nullptr, depth * kWidth, 0};
        if (is_packed) {
          // After the very last block comes whatever the caller packed next.
          const bool starts_over =
              column + column_step >= gemm.columns && row + row_step < gemm.rows;
          const int64_t next_panels = (starts_over ? -column : part.columns) * gemm.depth;
          block = {k, depth, part.panels + k * kWidth, gemm.depth * kWidth,
                   k + depth < gemm.depth ? depth * kWidth : next_panels - k * kWidth};
        } else {
          float* const panels = scratch + kGatheredFloats;
          pack(part.right.from(k, 0), depth, part.columns, panels);
          block.panels = panels;
        }
        multiply_block(part, block, scratch);
      }
    }
  }
}

int64_t width() { return kWidth; }

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(width);
HWY_EXPORT(pack);
HWY_EXPORT(multiply);

int64_t panel_width() { return WEFT_DISPATCH(width)(); }

void pack_panels(const Matrix& right, int64_t depth, int64_t columns, float* panels) {
  WEFT_DISPATCH(pack)(right, depth, columns, panels);
}

Gemm Gemm::part(int64_t first_row, int64_t num_rows, int64_t first_column,
                int64_t num_columns) const {
  return {num_rows,
          depth,
          num_columns,
          left.from(first_row, 0),
          right.from(0, first_column),
          panels == nullptr ? nullptr : panels + first_column * depth,
          result + first_row * result_step + first_column,
          result_step,
          accumulates,
          finish.from(first_row, first_column)};
}

void Gemm::run(float* scratch) const { WEFT_DISPATCH(multiply)(*this, scratch); }

}  // namespace weft::internal
#endif
