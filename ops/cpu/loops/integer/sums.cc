#include "weft/ops/cpu/loops/integer/sums.h"

#include <algorithm>

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/ops/cpu/loops/integer/sums.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "weft/ops/cpu/loops/integer/dot.h"
#include "weft/ops/cpu/loops/activations.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

/// The scales and biases of a few vectors of columns, the last of which has `lanes`.
template <int Vectors>
struct Columns {
  HWY_INLINE Columns(const SumFinish& finish, int64_t column, int64_t lanes, float factor) {
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) {
      const auto load = [&](const float* row) HWY_ATTR {
        row += column + v * kLanes;
        return lanes == kLanes ? hn::LoadU(FloatTag(), row) : hn::LoadN(FloatTag(), row, lanes);
      };
      scales[v] = hn::Mul(load(finish.scales), splat(finish.scale * factor));
      biases[v] = hn::Mul(load(finish.finish.bias), splat(factor));
    }
  }

  Vector scales[Vectors];
  Vector biases[Vectors];
};

/// Calls `body<Vectors>(column, lanes)` along a row: four vectors at a time, and then one.
template <typename Body>
HWY_INLINE void for_each_group(int64_t columns, const Body& body) {
  int64_t column = 0;
  for (; column + 4 * kLanes <= columns; column += 4 * kLanes)
    body.template operator()<4>(column, kLanes);
  for (; column + kLanes <= columns; column += kLanes) body.template operator()<1>(column, kLanes);
  if (column < columns) body.template operator()<1>(column, columns - column);
}

HWY_INLINE Vector load_sums(const int32_t* from) {
  return hn::ConvertTo(FloatTag(), load_ints(from));
}

/// Writes to a matrix that starts at the block's first element.
HWY_FLATTEN void to_floats(const SumFinish& finish, const Sums& given, float* result,
                           int64_t step) {
  const Sums sums = given;
  const Finish rest = finish.finish.from(sums.first_row, sums.first_column);
  const Matrix residual = rest.residual;
  const Vector low = splat(rest.low);
  const Vector high = splat(rest.high);
  for_each_group(sums.columns, [&]<int Vectors>(int64_t column, int64_t lanes) HWY_ATTR {
    const Columns<Vectors> own(finish, sums.first_column + column, lanes, 1);
    for (int64_t row = 0; row < sums.rows; ++row) {
      const float* const row_scales = finish.row_scales;
      const int64_t at_row = sums.first_row + row;
      const Vector scale = splat(
          row_scales == nullptr
              ? 1
              : row_scales[finish.rows_per_scale == 1 ? at_row : at_row / finish.rows_per_scale]);
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) {
        const int64_t at = column + v * kLanes;
        Vector y = hn::MulAdd(hn::Mul(load_sums(sums.data + row * sums.step + at), scale),
                              own.scales[v], own.biases[v]);
        const auto end = [&](auto part) HWY_ATTR {
          if (residual.data != nullptr)
            y = hn::Add(y, part.load(residual.data + row * residual.row_step));
          part.store(clamp(y, low, high), result + row * step);
        };
        lanes == kLanes ? end(WholeLanes{at}) : end(LastLanes{at, static_cast<size_t>(lanes)});
      }
    }
  });
  if (rest.num_steps > 0) finish_steps(rest, result, step, sums.rows, sums.columns);
}

/// Rounds vectors that are in steps, without the zero point.
class StepWriter {
 public:
  HWY_INLINE explicit StepWriter(const Steps& steps)
      : low_(splat(steps.low - steps.zero)),
        high_(splat(steps.high - steps.zero)),
        zero_(hn::Set(ShortTag(), static_cast<int16_t>(steps.zero))),
        floor_(hn::Set(ByteTag(), static_cast<uint8_t>(steps.low))),
        zeros_(splat_int(static_cast<int32_t>(steps.zero))) {}

  template <int Vectors>
  HWY_INLINE void write(const Vector (&values)[Vectors], uint8_t* to, int64_t lanes) const {
    if constexpr (Vectors == 1) {
      store_bytes(hn::Add(whole(hn::Max(values[0], low_)), zeros_), to, lanes);
    } else {
      // What is too low saturates on the way, so that bound can wait until there is one vector.
      const auto bytes =
          narrow(ByteTag(),
                 hn::SaturatedAdd(narrow(ShortTag(), whole(values[0]), whole(values[1])), zero_),
                 hn::SaturatedAdd(narrow(ShortTag(), whole(values[2]), whole(values[3])), zero_));
      hn::StoreU(hn::Max(in_order(bytes), floor_), ByteTag(), to);
    }
  }

 private:
#if HWY_ARCH_X86
  // x86 narrows within blocks of 16 bytes. One permutation at the end serves for all three steps.
  template <typename Tag, typename Wide>
  static HWY_INLINE hn::Vec<Tag> narrow(Tag tag, Wide first, Wide second) {
    return hn::ReorderDemote2To(tag, first, second);
  }
  static HWY_INLINE hn::Vec<ByteTag> in_order(hn::Vec<ByteTag> bytes) {
    return across_blocks<false>(bytes);
  }
#else
  template <typename Tag, typename Wide>
  static HWY_INLINE hn::Vec<Tag> narrow(Tag tag, Wide first, Wide second) {
    return hn::OrderedDemote2To(tag, first, second);
  }
  static HWY_INLINE hn::Vec<ByteTag> in_order(hn::Vec<ByteTag> bytes) { return bytes; }
#endif

  HWY_INLINE Ints whole(Vector x) const {
    return hn::NearestIntInRange(IntTag(), hn::Min(x, high_));
  }

  Vector low_;
  Vector high_;
  hn::Vec<ShortTag> zero_;
  hn::Vec<ByteTag> floor_;
  Ints zeros_;
};

/// With `AreFloats`, `to_floats` has been applied in place.
template <bool AreFloats, bool RoundsFirst, bool HasResidual>
HWY_FLATTEN void to_bytes(const SumFinish& finish, const Sums& given) {
  const Sums sums = given;
  const Steps last = *finish.last;
  const Steps first = finish.first.value_or(last);
  const StepWriter writer(last);
  const Vector low = splat(first.low - first.zero);
  const Vector high = splat(first.high - first.zero);
  const Vector rescale = splat((AreFloats ? 1 : first.scale) / last.scale);
  const Vector residual_scale = splat(finish.residual_steps.scale / last.scale);
  const Vector residual_shift =
      splat(-finish.residual_steps.zero * (finish.residual_steps.scale / last.scale));
  const int64_t step = finish.result_step;
  const uint8_t* const residual = finish.residual;
  auto* const result = static_cast<uint8_t*>(finish.result);
  const float factor = 1 / first.scale;
  for_each_group(sums.columns, [&]<int Vectors>(int64_t column, int64_t lanes) HWY_ATTR {
    const Columns<Vectors> own(finish, sums.first_column + column, lanes, factor);
    const int32_t* from = sums.data + column;
    int64_t place = sums.first_row * step + sums.first_column + column;
    for (int64_t row = 0; row < sums.rows; ++row, from += sums.step, place += step) {
      Vector y[Vectors];
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) {
        y[v] = AreFloats ? hn::Mul(hn::BitCast(FloatTag(), load_ints(from + v * kLanes)), rescale)
                         : hn::MulAdd(load_sums(from + v * kLanes), own.scales[v], own.biases[v]);
        if constexpr (HasResidual) {
          const Vector other = hn::MulAdd(
              hn::ConvertTo(FloatTag(), load_bytes(residual + place + v * kLanes, lanes)),
              residual_scale, residual_shift);
          y[v] = RoundsFirst ? hn::MulAdd(hn::Round(clamp(y[v], low, high)), rescale, other)
                             : hn::Add(y[v], other);
        }
      }
      writer.write(y, result + place, lanes);
    }
  });
}

void finish_sums(const SumFinish& finish, const Sums& sums) {
  const int64_t start = sums.first_row * finish.result_step + sums.first_column;
  if (finish.scales == nullptr) {
    for (int64_t row = 0; row < sums.rows; ++row) {
      std::copy_n(sums.data + row * sums.step, sums.columns,
                  static_cast<int32_t*>(finish.result) + start + row * finish.result_step);
    }
  } else if (!finish.last) {
    to_floats(finish, sums, static_cast<float*>(finish.result) + start, finish.result_step);
  } else if (finish.finish.num_steps > 0 || finish.row_scales != nullptr) {
    to_floats(finish, sums, reinterpret_cast<float*>(sums.data), sums.step);
    to_bytes<true, false, false>(finish, sums);
  } else if (finish.residual == nullptr) {
    to_bytes<false, false, false>(finish, sums);
  } else {
    (finish.first ? to_bytes<false, true, true> : to_bytes<false, false, true>)(finish, sums);
  }
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(finish_sums);

void SumFinish::apply(const Sums& sums) const { WEFT_DISPATCH(finish_sums)(*this, sums); }

}  // namespace weft::internal
#endif
