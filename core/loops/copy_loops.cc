// Copies within one element type, and conversions between two.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

// clang-format off
#include "weft/core/loops/simd.h"
#include <hwy/highway.h>
// clang-format on

#include "weft/core/loops/blocks.h"
#include "weft/core/loops/vector_loops.h"

namespace weft::internal {
namespace {

// Copies wait for memory, so the 128-bit vectors that every CPU has are enough.
namespace hn = hwy::HWY_NAMESPACE;

template <typename Word>
struct Matrix {
  Word* data;
  int64_t row_stride;
  int64_t column_stride;

  explicit Matrix(const Block::Operand& operand)
      : data(static_cast<Word*>(operand.data)),
        row_stride(operand.row_stride),
        column_stride(operand.column_stride) {}
  Word* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
};

struct Interval {
  int64_t begin;
  int64_t end;
};

template <typename Word>
void copy_line(Word* to, int64_t to_stride, const Word* from, int64_t from_stride, int64_t count) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, sizeof(Word));
  }
}

template <typename Word>
void copy_elements(Matrix<Word> to, Matrix<Word> from, Interval rows, Interval columns) {
  const int64_t width = columns.end - columns.begin;
  if (width >= 8) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      copy_line(to.at(row, columns.begin), to.column_stride, from.at(row, columns.begin),
                from.column_stride, width);
    }
    return;
  }
  constexpr int64_t kCachedRows = 256;
  for (int64_t row = rows.begin; row < rows.end; row += kCachedRows) {
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      copy_line(to.at(row, column), to.row_stride, from.at(row, column), from.row_stride,
                std::min(kCachedRows, rows.end - row));
    }
  }
}

/// Transposes a square whose side is one vector. Each round of interleaving rotates the bits of an
/// element's position by one, so log2(side) rounds exchange its row and its column.
template <typename Word>
HWY_INLINE void transpose_square(Word* to, int64_t to_stride, const Word* from,
                                 int64_t from_stride) {
  constexpr int kSide = 16 / sizeof(Word);
  constexpr int kRounds = std::countr_zero(unsigned{kSide});
  const hn::Full128<Word> d;
  hn::Vec<decltype(d)> lines[kSide];
  hn::Vec<decltype(d)> mixed[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) lines[i] = hn::LoadU(d, from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, lines[i], lines[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) hn::StoreU(lines[i], d, to + i * to_stride);
}

/// For a destination with contiguous rows and a source with contiguous columns.
template <typename Word>
void copy_transposed(Matrix<Word> to, Matrix<Word> from, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = 16 / sizeof(Word);
  constexpr int64_t kTile = 64;
  const int64_t whole_rows = rows / kSide * kSide;
  const int64_t whole_columns = columns / kSide * kSide;
  for (int64_t top = 0; top < whole_rows; top += kTile) {
    for (int64_t left = 0; left < whole_columns; left += kTile) {
      const int64_t bottom = std::min(top + kTile, whole_rows);
      const int64_t width = std::min(kTile, whole_columns - left);
      for (int64_t row = top; row < bottom; row += kSide) {
        Word* const out = to.at(row, left);
        const Word* const in = from.at(row, left);
#pragma GCC unroll 2
        for (int64_t i = 0; i < width; i += kSide) {
          transpose_square(out + i, to.row_stride, in + i * from.column_stride, from.column_stride);
        }
      }
    }
  }
  copy_elements(to, from, {0, whole_rows}, {whole_columns, columns});
  copy_elements(to, from, {whole_rows, rows}, {0, columns});
}

/// For at least one vector's worth of elements.
template <typename Word>
void fill_row(Word* to, const Word* from, int64_t count) {
  constexpr int64_t kLanes = 16 / sizeof(Word);
  const hn::Full128<Word> d;
  Word value = 0;
  std::memcpy(&value, from, sizeof(Word));
  const auto values = hn::Set(d, value);
#pragma GCC unroll 4
  for (int64_t i = 0; i < count - kLanes; i += kLanes) hn::StoreU(values, d, to + i);
  hn::StoreU(values, d, to + count - kLanes);
}

template <typename Word>
void copy(const Block& block) {
  const Matrix<Word> to(block.operands[0]);
  const Matrix<Word> from(block.operands[1]);
  const int64_t rows = block.rows;
  const int64_t columns = block.columns;
  const int64_t row_bytes = columns * sizeof(Word);
  const bool fills_vectors = to.column_stride == 1 && row_bytes >= 16;
  if (fills_vectors && from.column_stride == 1) {
    for (int64_t row = 0; row < rows; ++row)
      std::memmove(to.at(row, 0), from.at(row, 0), row_bytes);
  } else if (fills_vectors && from.column_stride == 0) {
    for (int64_t row = 0; row < rows; ++row) fill_row(to.at(row, 0), from.at(row, 0), columns);
  } else if (fills_vectors && from.row_stride == 1) {
    copy_transposed(to, from, rows, columns);
  } else {
    copy_elements(to, from, {0, rows}, {0, columns});
  }
}

/// Rounds an inexact result to its odd neighbour, so that rounding it again, to a 16-bit float,
/// gives what rounding `value` directly would.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest)) return nearest;
  const uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - overshoot) | 1);
}

template <typename To>
struct Convert {
  template <typename From>
  To operator()(From value) const {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_class_v<To>) {
      return To(round_to_odd(static_cast<double>(value)));
    } else if constexpr (std::floating_point<From> && is_integer(dtype_of<To>())) {
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      return std::isnan(value) ? To{0} : static_cast<To>(value);
    } else {
      return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): i8 holds numbers.
    }
  }
};

template <DType kTo, DType kFrom>
void convert_in_float(const Block& block) {
  run_in_float(find_copy(computed_type(kTo), DType::F32), {kTo, kFrom}, block);
}

}  // namespace

BlockFunction find_copy(DType destination, DType source) {
  // A bool is a byte holding 0 or 1, and the compiler vectorises loops over bytes.
  if (source == DType::Bool && destination != DType::Bool) source = DType::U8;
  const bool same_bits = is_integer(destination) && is_integer(source) &&
                         element_bytes(destination) == element_bytes(source);
  if (destination == source || same_bits) {
    return dispatch_by_size(source, []<typename Word>() -> BlockFunction { return copy<Word>; });
  }
  if (const BlockFunction function = find_vector_conversion(destination, source)) return function;
  return dispatch(destination, [source]<typename To>() {
    return dispatch(source, []<typename From>() -> BlockFunction {
      if constexpr (std::is_class_v<From>) {
        return convert_in_float<dtype_of<To>(), dtype_of<From>()>;
      } else {
        return plain_loop<Convert<To>, To, From>;
      }
    });
  });
}

}  // namespace weft::internal
