#include "weft/ops/cpu/loops/integer/compact_gemm.h"

#include <algorithm>
#include <array>
#include <utility>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/integer/compact_gemm.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/integer/dot.h"
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

using Form = CompactWeight::Form;

/// A row of few reads the weight once, from memory. The CPU's own prefetching stops at each page.
constexpr int64_t kBytesAhead = 2048;

HWY_INLINE void prefetch_row(const void* row, int64_t bytes) {
  HWY_UNROLL(4)
  for (int64_t line = 0; line < bytes; line += 64)
    __builtin_prefetch(static_cast<const char*>(row) + kBytesAhead + line);
}

template <typename Half>
HWY_INLINE Vector load_halves(const void* row, int64_t offset) {
  return hn::PromoteTo(
      FloatTag(), hn::LoadU(hn::Rebind<Half, FloatTag>(), static_cast<const Half*>(row) + offset));
}

/// The scales and zero points of one block of a panel.
struct BlockSteps {
  HWY_INLINE BlockSteps(const CompactWeight& weight, int64_t offset) {
    HWY_UNROLL(4)
    for (int v = 0; v < kRowVectors; ++v, offset += kLanes) {
      scales[v] = weight.has_half_scales
                      ? load_halves<hwy::float16_t>(weight.scales, offset)
                      : hn::LoadU(FloatTag(), static_cast<const float*>(weight.scales) + offset);
      zeros[v] = weight.zeros == nullptr ? splat(weight.zero)
                 : weight.has_whole_zeros
                     ? hn::ConvertTo(FloatTag(),
                                     load_bytes(static_cast<const uint8_t*>(weight.zeros) + offset))
                     : hn::LoadU(FloatTag(), static_cast<const float*>(weight.zeros) + offset);
    }
  }

  Vector scales[kRowVectors];
  Vector zeros[kRowVectors];
};

/// 2^Bits plus the integer at `Place` in each word, made by putting it at the top of a mantissa.
template <int Bits, int Place>
HWY_INLINE Vector offset_field(Ints word) {
  constexpr int kFrom = Place % 4 * 8 + Place / 4 * 4;
  constexpr int kTo = 23 - Bits;
  const Ints moved = kFrom < kTo ? hn::ShiftLeft<std::max(kTo - kFrom, 0)>(word)
                                 : hn::ShiftRight<std::max(kFrom - kTo, 0)>(word);
  return hn::BitCast(FloatTag(), hn::OrAnd(hn::BitCast(IntTag(), splat(1 << Bits)), moved,
                                           splat_int(((1 << Bits) - 1) << kTo)));
}

/// Calls `use(k, v, integers less their zero point)` for a block's rows of a panel, which start at
/// `words` and at the depth `first`.
template <int Bits, typename Use>
HWY_INLINE void read_block(const CompactWeight& weight, const int32_t* words,
                           const BlockSteps& steps, int64_t first, const Use& use) {
  constexpr int kPerWord = 32 / Bits;
  const int64_t end = std::min(first + weight.block, weight.depth);
  Vector zeros[kRowVectors];
  for (int v = 0; v < kRowVectors; ++v) zeros[v] = hn::Add(steps.zeros[v], splat(1 << Bits));
  const auto read = [&]<int... Places>(int64_t k, int64_t count,
                                       std::integer_sequence<int, Places...>) HWY_ATTR {
    prefetch_row(words, 4 * kRowLanes);
    const auto place = [&]<int Place>() HWY_ATTR {
      if (Place >= count) return;
      HWY_UNROLL(4)
      for (int v = 0; v < kRowVectors; ++v)
        use(k + Place, v, Place % 2,
            hn::Sub(offset_field<Bits, Place>(load_ints(words + v * kLanes)), zeros[v]));
    };
    (place.template operator()<Places>(), ...);
    words += kRowLanes;
  };
  for (; first + kPerWord <= end; first += kPerWord)
    read(first, kPerWord, std::make_integer_sequence<int, kPerWord>());
  if (first < end) read(first, end - first, std::make_integer_sequence<int, kPerWord>());
}

/// Calls `use(k, v, parity, weights)` for each row of the panel at `column`. Integers are yet to be
/// scaled: `begin(steps)` and `end(steps)` are called around each block of them.
template <typename Begin, typename Use, typename End>
HWY_INLINE void read_panel(const CompactWeight& weight, int64_t column, const Begin& begin,
                           const Use& use, const End& end) {
  const uint8_t* const panel = weight.panels + column * weight.column_bytes();
  const auto read_halves = [&]<typename Half>() HWY_ATTR {
    const auto read = [&](int64_t k, int parity) HWY_ATTR {
      prefetch_row(panel + 2 * k * kRowLanes, 2 * kRowLanes);
      HWY_UNROLL(4)
      for (int v = 0; v < kRowVectors; ++v)
        use(k, v, parity, load_halves<Half>(panel, k * kRowLanes + v * kLanes));
    };
    for (int64_t k = 0; k + 1 < weight.depth; k += 2) {
      read(k, 0);
      read(k + 1, 1);
    }
    if (weight.depth % 2 != 0) read(weight.depth - 1, 0);
  };
  const auto read_integers = [&]<int Bits>() HWY_ATTR {
    for (int64_t block = 0, blocks = weight.blocks(); block < blocks; ++block) {
      const BlockSteps steps(weight, column * blocks + block * kRowLanes);
      const int64_t first = block * weight.block;
      begin(steps);
      read_block<Bits>(weight,
                       reinterpret_cast<const int32_t*>(panel) + first * Bits / 32 * kRowLanes,
                       steps, first, use);
      end(steps);
    }
  };
  if (weight.form == Form::F16) return read_halves.template operator()<hwy::float16_t>();
  if (weight.form == Form::BF16) return read_halves.template operator()<hwy::bfloat16_t>();
  if (weight.form == Form::Bytes) return read_integers.template operator()<8>();
  read_integers.template operator()<4>();
}

HWY_FLATTEN void expand(const CompactWeight& given, int64_t column, float* floats) {
  const CompactWeight weight = given;
  Vector scales[kRowVectors];
  std::fill_n(scales, kRowVectors, splat(1));
  read_panel(
      weight, column,
      [&](const BlockSteps& steps) HWY_ATTR { std::copy_n(steps.scales, kRowVectors, scales); },
      [&](int64_t k, int v, int, Vector values) HWY_ATTR {
        hn::StoreU(hn::Mul(values, scales[v]), FloatTag(), floats + k * kRowLanes + v * kLanes);
      },
      [](const BlockSteps&) {});
}

/// `totals` has rows as wide as a panel.
void write_totals(const float* totals, int64_t first_row, int64_t rows, const CompactPart& part) {
  const Finish finish = part.finish->from(first_row, part.first_column);
  float* const result = part.result + first_row * part.result_step + part.first_column;
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(part.columns, [&](auto lanes) HWY_ATTR {
      Vector y = hn::Add(lanes.load(totals + row * kRowLanes), lanes.load(finish.bias));
      if (finish.residual.data != nullptr)
        y = hn::Add(y, lanes.load(finish.residual.from(row, 0).data));
      lanes.store(clamp(y, splat(finish.low), splat(finish.high)), result + row * part.result_step);
    });
  }
  if (finish.num_steps > 0) finish_steps(finish, result, part.result_step, rows, part.columns);
}

HWY_FLATTEN void multiply_rows(const CompactWeight& given, const float* left,
                               const CompactPart& part) {
  const CompactWeight weight = given;
  for (int64_t row = part.first_row; row < part.first_row + part.rows; ++row) {
    const float* const x = left + row * weight.depth;
    // Two sums for each vector keep the multipliers busy.
    Vector sums[2][kRowVectors];
    Vector totals[kRowVectors];
    const auto clear = [&](const auto&) HWY_ATTR {
      HWY_UNROLL(4)
      for (int v = 0; v < kRowVectors; ++v) sums[0][v] = sums[1][v] = splat(0);
    };
    clear(0);
    std::fill_n(totals, kRowVectors, splat(0));
    read_panel(
        weight, part.first_column, [](const BlockSteps&) {},
        [&](int64_t k, int v, int parity, Vector values)
            HWY_ATTR { sums[parity][v] = hn::MulAdd(splat(x[k]), values, sums[parity][v]); },
        [&](const BlockSteps& steps) HWY_ATTR {
          HWY_UNROLL(4)
          for (int v = 0; v < kRowVectors; ++v)
            totals[v] = hn::MulAdd(hn::Add(sums[0][v], sums[1][v]), steps.scales[v], totals[v]);
          clear(steps);
        });
    HWY_ALIGN std::array<float, kRowLanes> line;
    HWY_UNROLL(4)
    for (int v = 0; v < kRowVectors; ++v)
      hn::Store(hn::Add(totals[v], hn::Add(sums[0][v], sums[1][v])), FloatTag(), &line[v * kLanes]);
    write_totals(line.data(), row, 1, part);
  }
}

/// The integer sums of a block stay in registers, and the totals of all blocks in the cache.
template <Arithmetic Kind, int Bits, int Rows>
HWY_NOINLINE HWY_FLATTEN void multiply_rounded_rows(const CompactWeight& given,
                                                    const RoundedRows& left, int64_t first_row,
                                                    const CompactPart& part) {
  const CompactWeight weight = given;
  const int64_t blocks = weight.blocks();
  const int64_t depth = blocks * weight.block;
  const auto* words =
      reinterpret_cast<const int32_t*>(weight.panels + part.first_column * weight.column_bytes());
  const int8_t* x = left.bytes + first_row * depth;
  const float* const scales = left.scales + first_row * blocks;
  const float* const byte_sums = left.sums + first_row * blocks;
  HWY_ALIGN std::array<float, Rows * kRowLanes> totals{};
  for (int64_t block = 0; block < blocks; ++block) {
    Ints sums[Rows][kRowVectors];
    const auto for_each_sum = [&](const auto& body) HWY_ATTR {
      HWY_UNROLL(24)
      for (int i = 0; i < Rows * kRowVectors; ++i) body(i / kRowVectors, i % kRowVectors);
    };
    for_each_sum([&](int r, int v) HWY_ATTR { sums[r][v] = splat_int(0); });
    for (const int8_t* const end = x + weight.block; x != end; words += kRowLanes) {
      prefetch_row(words, Rows == 1 ? 4 * kRowLanes : 1);
      HWY_UNROLL(2)
      for (int half = 0; half < 8 / Bits; ++half, x += 4) {
        Ints quads[kRowVectors];
        HWY_UNROLL(4)
        for (int v = 0; v < kRowVectors; ++v) {
          quads[v] = load_ints(words + v * kLanes);
          if (half == 1) quads[v] = hn::ShiftRight<4>(quads[v]);
          if (Bits == 4) quads[v] = hn::And(quads[v], splat_int(0x0F0F0F0F));
        }
        for_each_sum([&](int r, int v) HWY_ATTR {
          add_quads<Kind>(sums[r][v], quads[v], splat_word(x + r * depth));
        });
      }
    }
    const BlockSteps steps(weight, part.first_column * blocks + block * kRowLanes);
    for_each_sum([&](int r, int v) HWY_ATTR {
      float* const total = &totals[r * kRowLanes + v * kLanes];
      const Vector centred = hn::NegMulAdd(steps.zeros[v], splat(byte_sums[r * blocks + block]),
                                           hn::ConvertTo(FloatTag(), sums[r][v]));
      hn::Store(hn::MulAdd(hn::Mul(centred, steps.scales[v]), splat(scales[r * blocks + block]),
                           hn::Load(FloatTag(), total)),
                FloatTag(), total);
    });
  }
  write_totals(totals.data(), first_row, Rows, part);
}

void multiply_rounded_part(const CompactWeight& weight, const RoundedRows& left,
                           const CompactPart& part) {
  constexpr int kRows = 4;
  const auto multiply = [&]<Arithmetic Kind, int Bits>() HWY_ATTR {
    int64_t row = part.first_row;
    const int64_t end = row + part.rows;
    for (; row + kRows <= end; row += kRows)
      multiply_rounded_rows<Kind, Bits, kRows>(weight, left, row, part);
    for (; row < end; ++row) multiply_rounded_rows<Kind, Bits, 1>(weight, left, row, part);
  };
  const bool is_narrow = weight.form == Form::Nibbles;
  with_arithmetic(choose_arithmetic(is_narrow), [&]<Arithmetic Kind>() HWY_ATTR {
    if constexpr (Kind != Arithmetic::Narrow) {
      if (!is_narrow) return multiply.template operator()<Kind, 8>();
    }
    multiply.template operator()<Kind, 4>();
  });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(expand);
HWY_EXPORT(multiply_rows);
HWY_EXPORT(multiply_rounded_part);

void expand_panel(const CompactWeight& weight, int64_t column, float* floats) {
  WEFT_DISPATCH(expand)(weight, column, floats);
}

void multiply_compact(const CompactWeight& weight, const float* left, const CompactPart& part) {
  WEFT_DISPATCH(multiply_rows)(weight, left, part);
}

void multiply_rounded(const CompactWeight& weight, const RoundedRows& left,
                      const CompactPart& part) {
  WEFT_DISPATCH(multiply_rounded_part)(weight, left, part);
}

}  // namespace weft::internal
#endif
