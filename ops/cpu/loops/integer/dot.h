// Sums of four products of bytes in each lane, exactly, on every CPU. Like lanes.h, this is read
// once for each instruction set.
#if defined(WEFT_DOT_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_DOT_H
#undef WEFT_DOT_H
#else
#define WEFT_DOT_H
#endif

#include <array>
#include <cstring>

#include "weft/ops/cpu/loops/integer/arithmetic.h"
#include "weft/ops/cpu/loops/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace weft::internal::HWY_NAMESPACE {

using IntTag = hn::RebindToSigned<FloatTag>;
using ShortTag = hn::Repartition<int16_t, FloatTag>;
using ByteTag = hn::Repartition<uint8_t, FloatTag>;
/// One byte for each lane of floats.
using NarrowTag = hn::Rebind<uint8_t, FloatTag>;
using Ints = hn::Vec<IntTag>;

/// The vectors in a row of a panel, as for floats.
inline constexpr int kRowVectors = kLanes == 16 ? 4 : 2;
inline constexpr int64_t kRowLanes = kRowVectors * kLanes;

/// Whether Arithmetic::Narrow has an instruction here.
inline constexpr bool kHasNarrow = HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2;

HWY_INLINE Ints splat_int(int32_t value) { return hn::Set(IntTag(), value); }
HWY_INLINE Ints load_ints(const int32_t* from) { return hn::LoadU(IntTag(), from); }
/// These four bytes in every lane.
HWY_INLINE Ints splat_word(const void* from) {
  int32_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return splat_int(word);
}
/// `count` bytes, one in each lane.
HWY_INLINE Ints load_bytes(const uint8_t* from, int64_t count = kLanes) {
  return hn::PromoteTo(IntTag(), count == kLanes ? hn::LoadU(NarrowTag(), from)
                                                 : hn::LoadN(NarrowTag(), from, count));
}
/// They must lie in 0..255.
HWY_INLINE void store_bytes(Ints values, uint8_t* to, int64_t count = kLanes) {
#if HWY_TARGET == HWY_AVX3
  const hn::Vec<NarrowTag> bytes{_mm512_cvtepi32_epi8(values.raw)};
#else
  const auto bytes = hn::DemoteTo(NarrowTag(), values);
#endif
  count == kLanes ? hn::StoreU(bytes, NarrowTag(), to) : hn::StoreN(bytes, NarrowTag(), to, count);
}

/// x86 packs and unpacks within blocks of 16 bytes. This turns the order of the words that packing
/// four vectors gives into theirs, or with `Inverse` prepares a vector to be unpacked into four.
template <bool Inverse>
HWY_INLINE hn::Vec<ByteTag> across_blocks(hn::Vec<ByteTag> bytes) {
  static constexpr auto kPlaces = [] {
    constexpr int kFirst = Inverse ? 4 : kLanes / 4;
    std::array<int32_t, kLanes> places{};
    for (int i = 0; i < kLanes; ++i) places[i] = i % kFirst * (kLanes / kFirst) + i / kFirst;
    return places;
  }();
  return hn::BitCast(ByteTag(),
                     hn::TableLookupLanes(hn::BitCast(IntTag(), bytes),
                                          hn::SetTableIndices(IntTag(), kPlaces.data())));
}

// Every other byte, in 16 bits.

HWY_INLINE Ints even_bytes(Ints bytes) { return hn::And(bytes, splat_int(0xFF00FF)); }
HWY_INLINE Ints odd_bytes(Ints bytes) {
  return hn::BitCast(IntTag(),
                     hn::ShiftRight<8>(hn::BitCast(hn::RebindToUnsigned<ShortTag>(), bytes)));
}
HWY_INLINE Ints odd_signed_bytes(Ints bytes) {
  return hn::BitCast(IntTag(), hn::ShiftRight<8>(hn::BitCast(ShortTag(), bytes)));
}

/// Adds the two products of 16-bit numbers in each lane.
template <Arithmetic Kind>
HWY_INLINE void add_pairs(Ints& sum, Ints left, Ints right) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  auto held = sum.raw;
  if constexpr (Kind == Arithmetic::Vnni) {
    // Highway has these instructions only in targets that need more than VNNI does.
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(held) : "x"(left.raw), "x"(right.raw));
#else
    asm("vpdpwssd %2, %1, %0" : "+v"(held) : "v"(left.raw), "v"(right.raw));
#endif
  } else {
    // Given the choice, GCC takes many products first, and spills them.
    decltype(held) products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(held), "=&v"(products)
        : "v"(left.raw), "v"(right.raw));
  }
  sum = Ints{held};
#else
  sum = hn::Add(sum, hn::WidenMulPairwiseAdd(IntTag(), hn::BitCast(ShortTag(), left),
                                             hn::BitCast(ShortTag(), right)));
#endif
}

/// Adds the four products of unsigned and signed bytes in each lane.
template <Arithmetic Kind>
HWY_INLINE void add_quads(Ints& sum, Ints unsigned_bytes, Ints signed_bytes) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  if constexpr (Kind == Arithmetic::Vnni) {
    auto held = sum.raw;
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(held)
        : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(held) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
#endif
    sum = Ints{held};
    return;
  } else if constexpr (Kind == Arithmetic::Narrow) {
    auto held = sum.raw;
    decltype(held) products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(held), "=&v"(products)
        : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw), "vm"(splat_int(0x10001).raw));
    sum = Ints{held};
    return;
  }
#endif
  add_pairs<Kind>(sum, even_bytes(unsigned_bytes),
                  odd_signed_bytes(hn::ShiftLeft<8>(signed_bytes)));
  add_pairs<Kind>(sum, odd_bytes(unsigned_bytes), odd_signed_bytes(signed_bytes));
}

/// Calls `body.template operator()<Kind>()`.
template <typename Body>
HWY_INLINE void with_arithmetic([[maybe_unused]] Arithmetic kind, const Body& body) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  if (kind == Arithmetic::Vnni) return body.template operator()<Arithmetic::Vnni>();
  if (kind == Arithmetic::Narrow) return body.template operator()<Arithmetic::Narrow>();
#endif
  body.template operator()<Arithmetic::Wide>();
}

}  // namespace weft::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
