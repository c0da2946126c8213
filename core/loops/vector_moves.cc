// Moves that change or choose elements: 16-bit floats to and from float, and selection by a mask.
#include <cstring>
#include <functional>

#include "weft/core/loops/blocks.h"
#include "weft/core/loops/vector_loops.h"

// clang-format off
#include "weft/core/loops/simd.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/core/loops/vector_moves.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename To, typename From, DType kTo, DType kFrom>
void convert(const Block& block) {
  if (!has_dense_rows(block, 2))
    return run_staged(convert<To, From, kTo, kFrom>, {kTo, kFrom}, block);
  const hn::Rebind<To, hn::ScalableTag<float>> to;
  const hn::Rebind<From, hn::ScalableTag<float>> from;
  const auto converted = [&](auto values) HWY_ATTR {
    if constexpr (kTo == DType::F32) return hn::PromoteTo(to, values);
    if constexpr (kTo != DType::F32) return hn::DemoteTo(to, values);
  };
  const size_t lanes = hn::Lanes(to);
  const size_t count = block.columns;
  for (int64_t row = 0; row < block.rows; ++row) {
    To* const out = row_of<To>(block.operands[0], row);
    const From* const in = row_of<From>(block.operands[1], row);
    size_t i = 0;
    for (; i + lanes <= count; i += lanes)
      hn::StoreU(converted(hn::LoadU(from, in + i)), to, out + i);
    if (i < count)
      hn::StoreN(converted(hn::LoadN(from, in + i, count - i)), to, out + i, count - i);
  }
}

template <typename Half, DType kHalf>
BlockFunction find_half_conversion(bool widens) {
  return widens ? convert<float, Half, DType::F32, kHalf> : convert<Half, float, kHalf, DType::F32>;
}

BlockFunction find_conversion(DType destination, DType source) {
  const bool widens = destination == DType::F32;
  if (!widens && source != DType::F32) return nullptr;
  const DType other = widens ? source : destination;
  if (other == DType::F16) {
#if HWY_TARGET & (HWY_SSE2 | HWY_EMU128 | HWY_SCALAR)
    // Highway's stand-in for the missing instructions reads infinity as 65536.
    if (widens) return plain_loop<std::identity, float, Float16>;
#endif
    return find_half_conversion<hwy::float16_t, DType::F16>(widens);
  }
  if (other == DType::BF16) return find_half_conversion<hwy::bfloat16_t, DType::BF16>(widens);
  return nullptr;
}

template <typename Word>
void select(const Block& block) {
  constexpr DType kWord = dtype_of<Word>();
  if (!has_dense_rows(block, 4)) {
    return run_staged(select<Word>, {kWord, DType::Bool, kWord, kWord}, block);
  }
  const hn::ScalableTag<Word> d;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const size_t lanes = hn::Lanes(d);
  const size_t count = block.columns;
  for (int64_t row = 0; row < block.rows; ++row) {
    Word* const out = row_of<Word>(block.operands[0], row);
    const auto* const condition = row_of<uint8_t>(block.operands[1], row);
    const Word* const if_true = row_of<Word>(block.operands[2], row);
    const Word* const if_false = row_of<Word>(block.operands[3], row);
    size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      hn::Vec<decltype(d)> flags;
      if constexpr (sizeof(Word) == 1) flags = hn::LoadU(d, condition + i);
      if constexpr (sizeof(Word) > 1) flags = hn::PromoteTo(d, hn::LoadU(bytes, condition + i));
      const auto fails = hn::Eq(flags, hn::Zero(d));
      hn::StoreU(hn::IfThenElse(fails, hn::LoadU(d, if_false + i), hn::LoadU(d, if_true + i)), d,
                 out + i);
    }
    for (; i < count; ++i)
      std::memmove(out + i, (condition[i] ? if_true : if_false) + i, sizeof(Word));
  }
}

BlockFunction find_selection(DType values) {
  return dispatch_by_size(values, []<typename Word>() -> BlockFunction { return select<Word>; });
}

}  // namespace
}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::internal {

HWY_EXPORT(find_conversion);
HWY_EXPORT(find_selection);

BlockFunction find_vector_conversion(DType destination, DType source) {
  return WEFT_DISPATCH(find_conversion)(destination, source);
}

BlockFunction find_select(DType values) { return WEFT_DISPATCH(find_selection)(values); }

}  // namespace weft::internal
#endif
