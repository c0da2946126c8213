// The heart of a matrix product: a tile of sums that stays in registers. Like lanes.h, this is read
// once for each instruction set.
#if defined(WEFT_TILE_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_TILE_H
#undef WEFT_TILE_H
#else
#define WEFT_TILE_H
#endif

#include "weft/ops/cpu/loops/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {

/// sum += a * b, in the register that holds the sum. Given the choice, GCC passes the sums of an
/// unrolled loop from register to register and spills some, which costs a tenth of the speed.
HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  auto held = sum.raw;
  asm("vfmadd231ps %2, %1, %0" : "+v"(held) : "v"(a.raw), "v"(b.raw));
  sum = Vector{held};
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

/// Hides where a pointer comes from, or the optimiser would keep one for each address in a loop.
HWY_INLINE const float* opaque(const float* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// Which way the left operand is contiguous. Knowing it turns addresses into constant offsets.
enum class Along : uint8_t { Depth, Rows };

/// Reads a few rows of the left operand, a column at a time.
template <Along Contiguous>
class LeftReader {
 public:
  /// `step` is that of the other axis.
  HWY_INLINE LeftReader(const float* data, int64_t step)
      : upper_(data), lower_(data + kHalf * step), step_(step) {}

  HWY_INLINE Vector at(int row) const {
    if constexpr (Contiguous == Along::Rows) return splat(upper_[row]);
    return splat((row < kHalf ? upper_ : lower_)[row % kHalf * step_ + column_]);
  }

  /// Moves on by a column. Within an unrolled run, only a constant offset has to change.
  HWY_INLINE void advance(bool ends_run) {
    if constexpr (Contiguous == Along::Rows) {
      upper_ = opaque(upper_ + step_);
    } else if (++column_; ends_run) {
      upper_ = opaque(upper_ + column_);
      lower_ = opaque(lower_ + column_);
      column_ = 0;
    }
  }

 private:
  /// An x86 address reaches this many rows from one pointer.
  static constexpr int kHalf = 3;
  const float* upper_;
  const float* lower_;
  int64_t step_;
  int column_ = 0;
};

/// A row of the tile may span several panels of the right operand, each `PanelVectors` wide.
template <int Rows, int Vectors, int PanelVectors>
struct Tile {
  static_assert(Rows <= 6);
  static constexpr int kLanes = hn::MaxLanes(FloatTag());

  /// Calls `body(sum, row, vector)` for each of the sums.
  template <typename Body>
  HWY_INLINE void for_each(const Body& body) {
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) body(sums[i], i / Vectors, i % Vectors);
  }

  /// Adds the products of `Count` columns of `left` and as many rows of `panel`, and passes them.
  template <int Count, typename Left>
  HWY_INLINE void add_products(Left& left, const float*& panel, int64_t panel_step) {
    HWY_UNROLL(4)
    for (int k = 0; k < Count; ++k, panel += PanelVectors * kLanes) {
      Vector row[Vectors];
      HWY_UNROLL(8)
      for (int v = 0; v < Vectors; ++v) {
        row[v] = hn::LoadU(FloatTag(),
                           panel + v / PanelVectors * panel_step + v % PanelVectors * kLanes);
      }
      HWY_UNROLL(6)
      for (int r = 0; r < Rows; ++r) {
        const Vector factor = left.at(r);
        HWY_UNROLL(8)
        for (int v = 0; v < Vectors; ++v) accumulate(sums[r * Vectors + v], factor, row[v]);
      }
      left.advance(k + 1 == Count);
    }
  }

  Vector sums[Rows * Vectors];
};

}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
