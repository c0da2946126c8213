// A few rows of bytes, and the two ways to multiply them exactly without VNNI. Like lanes.h, this
// is read once for each instruction set.
//
// The narrow instruction saturates only where two neighbours in a row sum to more than 256. After a
// ReLU few do, so it serves, and those few words are mended. Other rows are widened to 16 bits.
#if defined(WEFT_BYTE_STRIP_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_BYTE_STRIP_H
#undef WEFT_BYTE_STRIP_H
#else
#define WEFT_BYTE_STRIP_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "weft/ops/cpu/loops/gemm.h"
#include "weft/ops/cpu/loops/integer/dot.h"
#include "weft/ops/cpu/loops/integer/sums.h"

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {

struct ByteStrip {
  /// Calls `visit(position in the row, address, words)` for each vector of a row. The last of a
  /// part is filled with zeros.
  template <typename Visit>
  HWY_INLINE void for_each_vector(int64_t row, const Visit& visit) const {
    const int64_t count = part_quads;
    for (int64_t part = 0; part < parts; ++part) {
      const uint8_t* from = rows[row][part];
      int64_t quad = part * count;
      const int64_t end = quad + count;
      for (; quad + kLanes <= end; quad += kLanes, from += 4 * kLanes)
        visit(quad, from, hn::BitCast(IntTag(), hn::LoadU(ByteTag(), from)));
      if (quad < end)
        visit(quad, from, hn::LoadN(IntTag(), reinterpret_cast<const int32_t*>(from), end - quad));
    }
  }

  /// For each row, the addresses of its parts.
  std::array<const uint8_t* const*, kStripRows> rows;
  int64_t parts;
  int64_t part_quads;
};

/// Writes each word of a row as two: its even and its odd bytes, in 16 bits each.
HWY_INLINE void widen_to_pairs(const ByteStrip& strip, int64_t row, int32_t* pairs) {
  strip.for_each_vector(row, [&](int64_t quad, const uint8_t*, Ints words) HWY_ATTR {
    hn::StoreInterleaved2(even_bytes(words), odd_bytes(words), IntTag(), pairs + 2 * quad);
  });
}

/// The words of a strip on which the narrow instruction could saturate.
class LargeWords {
 public:
  /// False if mending them would cost more than widening.
  HWY_INLINE bool find(const ByteStrip& strip, int64_t rows) {
    const int64_t most = std::min(rows * strip.parts * strip.part_quads / kRarity, kMost);
    const auto limit = hn::Set(ShortTag(), 256);
    count_ = 0;
    for (int64_t row = 0; row < rows && count_ <= most; ++row) {
      strip.for_each_vector(row, [&](int64_t quad, const uint8_t* from, Ints words) HWY_ATTR {
        const auto pairs = hn::SatWidenMulPairwiseAdd(ShortTag(), hn::BitCast(ByteTag(), words),
                                                      hn::Set(hn::RebindToSigned<ByteTag>(), 1));
        const auto are_large = hn::Gt(pairs, limit);
        if (HWY_LIKELY(hn::AllFalse(ShortTag(), are_large)) || count_ > most) return;
        const Ints marks = hn::BitCast(IntTag(), hn::VecFromMask(ShortTag(), are_large));
        uint64_t lanes = 0;
        hn::StoreMaskBits(IntTag(), hn::Ne(marks, splat_int(0)),
                          reinterpret_cast<uint8_t*>(&lanes));
        for (; lanes != 0; lanes &= lanes - 1) {
          const int64_t lane = std::countr_zero(lanes);
          words_[count_++] = {from + 4 * lane, row, quad + lane};
        }
      });
    }
    return count_ <= most;
  }

  /// Adds what saturation has taken from the strip's sums. A panel has `words` for each column.
  HWY_INLINE void mend(const int32_t* panels, int64_t words, const Sums& sums,
                       int64_t first_row) const {
    for (const auto& [bytes, row, quad] : std::span(words_.data(), count_)) {
      const Ints left = splat_word(bytes);
      for (int64_t column = 0; column < sums.columns; column += kLanes) {
        const int64_t lane = column % kRowLanes;
        const Ints weights =
            load_ints(panels + (column - lane) * words + (1 + quad) * kRowLanes + lane);
        int32_t* const place = sums.data + (first_row + row) * sums.step + column;
        Ints exact = load_ints(place);
        Ints saturated = splat_int(0);
        add_quads<Arithmetic::Wide>(exact, left, weights);
        add_quads<Arithmetic::Narrow>(saturated, left, weights);
        hn::Store(hn::Sub(exact, saturated), IntTag(), place);
      }
    }
  }

 private:
  static constexpr int64_t kRarity = 24;
  static constexpr int64_t kMost = 256;

  struct Word {
    const uint8_t* bytes;
    int64_t row;
    int64_t quad;
  };

  std::array<Word, kMost + kLanes> words_;
  int64_t count_ = 0;
};

}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
