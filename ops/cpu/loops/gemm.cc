// A block of panels stays in the second-level cache, and the next one is prefetched meanwhile. Each
// strip of the left operand stays in the first while it passes over the block, a tile at a time.
#include "weft/ops/cpu/loops/gemm.h"

#include <algorithm>
#include <array>
#include <cstring>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/activations.h"
#include "weft/ops/cpu/loops/tile.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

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
constexpr Blocking kUnpacked{Gemm::kDepthAtOnce, 64 * 1024, 400 * kStripRows};
/// How much of a transposed left operand is gathered at a time: whole cache lines, and whole
/// strips.
constexpr int64_t kGatheredRows = 8 * kStripRows;
/// A strip's column is copied as one vector, with the two floats that follow it.
constexpr int64_t kGatheredStep = 8;
using ColumnTag = hn::CappedTag<float, kGatheredStep>;
constexpr int64_t kGatheredFloats = kPacked.depth * kGatheredRows / kStripRows * kGatheredStep;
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
  /// Any of these may be null. `earlier` holds the sums over the depth before this block.
  const float* bias;
  Matrix earlier;
  Matrix residual;
  Matrix gate;
  /// Whether one of those three is there.
  bool combines;
  bool clamps;
  float low;
  float high;
};

HWY_INLINE void prefetch_operands(const Strip& strip, int rows, int64_t column, int columns) {
  HWY_UNROLL(3)
  for (const Matrix* operand : {&strip.earlier, &strip.residual, &strip.gate}) {
    if (operand->data == nullptr) continue;
    const float* row = operand->data + column;
    HWY_UNROLL(6)
    for (int i = 0; i < rows; ++i, row += operand->row_step) {
      HWY_UNROLL(8)
      for (int line = 0; line < columns; line += 16) __builtin_prefetch(row + line);
    }
  }
}

/// With `Ends`, the last vector may be short.
template <Along Contiguous, int Rows, int Vectors, bool Ends>
HWY_INLINE void multiply_tile(const Strip& strip, const float* panel, int64_t column) {
  const int64_t last_lanes = Ends ? strip.columns - column - (Vectors - 1) * kLanes : kLanes;
  const auto is_short = [&](int vector) { return vector == Vectors - 1 && last_lanes < kLanes; };
  const auto load = [&](const float* row, int vector) HWY_ATTR {
    const float* from = row + column + vector * kLanes;
    return is_short(vector) ? hn::LoadN(FloatTag(), from, last_lanes) : hn::LoadU(FloatTag(), from);
  };
  Vector start[Vectors];
  HWY_UNROLL(8)
  for (int v = 0; v < Vectors; ++v)
    start[v] = strip.bias != nullptr ? load(strip.bias, v) : splat(0);
  Tile<Rows, Vectors, kPanelVectors> tile;
  tile.for_each([&](Vector& sum, int, int vector) HWY_ATTR { sum = start[vector]; });
  // What is combined with the sums comes last, so that it has time to arrive.
  if (strip.combines) prefetch_operands(strip, Rows, column, Vectors * kLanes);

  LeftReader<Contiguous> left(
      strip.left.data, Contiguous == Along::Depth ? strip.left.row_step : strip.left.column_step);
  const float* ahead = panel + strip.prefetch_offset;
  const float* const end = panel + strip.depth * kWidth;
  for (const float* fours_end = end - (strip.depth & 3) * kWidth; panel != fours_end;) {
    __builtin_prefetch(ahead, 0, 2);
    ahead += strip.prefetch_step;
    tile.template add_products<4>(left, panel, strip.panel_step);
  }
  while (panel != end) tile.template add_products<1>(left, panel, strip.panel_step);

  // Each path below takes a sum from its register straight to memory. Were the sums changed in
  // some branches and used after them, GCC would spill a few in the loop above.
  const auto store = [&, result = strip.result + column, step = strip.result_step](
                         Vector value, int row, int vector) HWY_ATTR {
    float* const to = result + row * step + vector * kLanes;
    is_short(vector) ? hn::StoreN(value, FloatTag(), to, last_lanes)
                     : hn::StoreU(value, FloatTag(), to);
  };
  if (!strip.combines && !strip.clamps) return tile.for_each(store);
  const Vector low = splat(strip.low);
  const Vector high = splat(strip.high);
  if (!strip.combines) {
    return tile.for_each([&](Vector sum, int row, int vector)
                             HWY_ATTR { store(clamp(sum, low, high), row, vector); });
  }
  tile.for_each([&, earlier = strip.earlier, residual = strip.residual, keys = strip.gate](
                    Vector sum, int row, int vector) HWY_ATTR {
    const auto at = [&](const Matrix& matrix)
                        HWY_ATTR { return load(matrix.data + row * matrix.row_step, vector); };
    if (earlier.data != nullptr) sum = hn::Add(sum, at(earlier));
    if (residual.data != nullptr) sum = hn::Add(sum, at(residual));
    if (keys.data != nullptr) sum = gate(sum, at(keys));
    store(clamp(sum, low, high), row, vector);
  });
}

template <Along Contiguous, int Rows, int Vectors = 1>
HWY_NOINLINE HWY_FLATTEN void multiply_last_tile(const Strip& strip, const float* panel,
                                                 int64_t column) {
  if constexpr (Vectors < kPanelVectors) {
    if (strip.columns - column > Vectors * kLanes)
      return multiply_last_tile<Contiguous, Rows, Vectors + 1>(strip, panel, column);
  }
  multiply_tile<Contiguous, Rows, Vectors, true>(strip, panel, column);
}

template <Along Contiguous, int Rows>
HWY_NOINLINE HWY_FLATTEN void multiply_strip(const Strip& strip) {
  const float* panel = strip.panels;
  int64_t column = 0;
  // It takes eight sums to keep the multipliers busy.
  if constexpr (constexpr int kPanels = 8 / (Rows * kPanelVectors);
                kPanels > 1 && Contiguous == Along::Depth) {
    for (; column + kPanels * kWidth <= strip.columns;
         column += kPanels * kWidth, panel += kPanels * strip.panel_step)
      multiply_tile<Contiguous, Rows, kPanels * kPanelVectors, false>(strip, panel, column);
  }
  for (; column + kWidth <= strip.columns; column += kWidth, panel += strip.panel_step) {
    multiply_tile<Contiguous, Rows, kPanelVectors, false>(strip, panel, column);
  }
  if (column < strip.columns) multiply_last_tile<Contiguous, Rows>(strip, panel, column);
}

// NOLINTBEGIN(modernize-avoid-c-style-cast): it takes the enumerator for one.
template <Along Contiguous>
constexpr std::array<void (*)(const Strip&), kStripRows> kStrips = {
    multiply_strip<Contiguous, 1>, multiply_strip<Contiguous, 2>, multiply_strip<Contiguous, 3>,
    multiply_strip<Contiguous, 4>, multiply_strip<Contiguous, 5>, multiply_strip<Contiguous, 6>};
// NOLINTEND(modernize-avoid-c-style-cast)

/// Four floats from every fourth row, for as many rows as a vector has lanes.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_fours(Tag d, const float* from, int64_t step) {
  if constexpr (hn::MaxLanes(Tag()) <= 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<Tag> half;
    const float* const upper = from + static_cast<int64_t>(hn::MaxLanes(half)) * step;
    return hn::Combine(d, load_fours(half, upper, step), load_fours(half, from, step));
  }
}

/// Writes the transpose of rows of four, as many as a vector has lanes.
template <typename Tag>
HWY_INLINE void transpose_fours(Tag d, const float* from, int64_t from_step, float* to,
                                int64_t to_step) {
  const auto row = [&](int i) HWY_ATTR { return load_fours(d, from + i * from_step, from_step); };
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
    return panels + (column & -kWidth) * depth + k * kWidth + (column & (kWidth - 1));
  };
  // The lanes past the last column are computed on, so they must not hold a slow denormal.
  if (columns % kWidth != 0) std::fill_n(place(0, columns / kWidth * kWidth), depth * kWidth, 0.0F);
  int64_t done_depth = depth;
  int64_t done_columns = columns / kLanes * kLanes;
  if (right.column_step == 1) {
    // Rows that lie far apart defeat the CPU's own prefetching.
    constexpr int64_t kRowsAhead = 8;
    for (int64_t k = 0; k < depth; ++k) {
      const float* const row = right.data + k * right.row_step;
      for (int64_t column = 0; column < done_columns; column += kLanes) {
        if (column % 16 == 0) __builtin_prefetch(row + kRowsAhead * right.row_step + column, 0, 2);
        hn::StoreU(hn::LoadU(FloatTag(), row + column), FloatTag(), place(k, column));
      }
    }
  } else {
    done_depth = depth / 4 * 4;
    done_columns = 0;
    const auto transpose = [&](auto d) HWY_ATTR {
      const auto lanes = static_cast<int64_t>(hn::MaxLanes(d));
      for (; done_columns + lanes <= columns; done_columns += lanes) {
        const float* const from = right.data + done_columns * right.column_step;
        float* const to = place(0, done_columns);
        for (int64_t k = 0; k < done_depth; k += 4)
          transpose_fours(d, from + k, right.column_step, to + k * kWidth, kWidth);
      }
    };
    if constexpr (kLanes > 4) transpose(FloatTag());
    transpose(hn::Full128<float>());
  }
  for (int64_t k = done_columns == columns ? done_depth : 0; k < depth; ++k) {
    for (int64_t column = k < done_depth ? done_columns : 0; column < columns; ++column)
      *place(k, column) = *right.from(k, column).data;
  }
}

/// Copies whole strips of a transposed operand, each as [depth, kGatheredStep].
void gather_strips(const Matrix& left, int64_t strips, int64_t depth, float* gathered) {
  const float* from = left.data;
  const int64_t step = left.column_step;
  const int64_t strip_floats = depth * kGatheredStep;
  for (int64_t k = 0; k < depth; ++k, from += step, gathered += kGatheredStep) {
    HWY_UNROLL(4)
    for (int64_t line = 0; line <= kGatheredRows; line += 16)
      __builtin_prefetch(from + 16 * step + line);
    const int64_t last = strips - 1;
    for (int64_t strip = 0; strip < last; ++strip) {
      const float* const column = from + strip * kStripRows;
      HWY_UNROLL(2)
      for (size_t i = 0; i < kGatheredStep; i += hn::MaxLanes(ColumnTag()))
        hn::StoreU(hn::LoadU(ColumnTag(), column + i), ColumnTag(),
                   gathered + strip * strip_floats + i);
    }
    std::memcpy(gathered + last * strip_floats, from + last * kStripRows,
                kStripRows * sizeof(float));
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
  const bool gates = is_last && finish.only_gates();
  const int64_t strips = (gemm.rows + kStripRows - 1) / kStripRows;
  const int64_t share = (4 * kWidth + strips - 1) / strips;
  Strip strip{.depth = block.depth,
              .columns = gemm.columns,
              .panels = block.panels,
              .panel_step = block.panel_step,
              .prefetch_offset = block.next_offset,
              .prefetch_step = share,
              .result_step = gemm.result_step,
              .bias = continues ? nullptr : finish.bias,
              .combines = continues || gates || (is_last && finish.residual.data != nullptr),
              .clamps = is_last && finish.clamps(),
              .low = is_last ? finish.low : -Finish::kInfinity,
              .high = is_last ? finish.high : Finish::kInfinity};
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
      strip.left = {gathered + row % kGatheredRows / kStripRows * block.depth * kGatheredStep, 1,
                    kGatheredStep};
    }
    strip.result = gemm.result + row * gemm.result_step;
    if (continues) strip.earlier = {strip.result, gemm.result_step};
    if (is_last) strip.residual = finish.residual.from(row, 0);
    if (gates) strip.gate = finish.steps[0].operand.from(row, 0);
    (strip.left.column_step == 1 ? kStrips<Along::Depth> : kStrips<Along::Rows>)[rows - 1](strip);
    if (is_last && finish.num_steps > 0 && !gates)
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
          const bool ends_row = column + column_step >= gemm.columns;
          const float* next = part.panels + part.columns * gemm.depth;
          if (ends_row && row + row_step < gemm.rows) {
            next = gemm.panels;
          } else if (ends_row && gemm.next_panels != nullptr) {
            next = gemm.next_panels;
          }
          const int64_t next_panels = next - part.panels;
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
          finish.from(first_row, first_column),
          next_panels};
}

void Gemm::run(float* scratch) const { WEFT_DISPATCH(multiply)(*this, scratch); }

}  // namespace weft::internal
#endif
