// Element types, at run time (DType) and at compile time.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "weft/core/half.h"

namespace weft {

enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

/// "bool", "i8" ... "u64", "f16", "bf16", "f32" or "f64".
std::string_view to_string(DType dtype);
/// The inverse of `to_string`. Throws InvalidArgument for any other text.
DType parse_dtype(std::string_view name);
/// The size of one element. A bool takes a byte.
int64_t element_bytes(DType dtype);

/// Bool is neither.
constexpr bool is_floating(DType dtype) { return dtype >= DType::F16; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::I8 && dtype <= DType::U64; }

/// A C++ type that has a DType.
template <typename T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double> ||
                  std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) return DType::Bool;
  if constexpr (std::same_as<T, Float16>) return DType::F16;
  if constexpr (std::same_as<T, BFloat16>) return DType::BF16;
  if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? DType::F32 : DType::F64;
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? DType::I8 : DType::U8;
  if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? DType::I16 : DType::U16;
  if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? DType::I32 : DType::U32;
  return std::is_signed_v<T> ? DType::I64 : DType::U64;
}

/// Calls `visitor.operator()<T>()` with the C++ type of `dtype`:
///     dispatch(dtype, [&]<typename T>() { return sizeof(T); });
template <typename Visitor>
decltype(auto) dispatch(DType dtype, const Visitor& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::Bool: return visitor.template operator()<bool>();
    case DType::I8:   return visitor.template operator()<int8_t>();
    case DType::I16:  return visitor.template operator()<int16_t>();
    case DType::I32:  return visitor.template operator()<int32_t>();
    case DType::I64:  return visitor.template operator()<int64_t>();
    case DType::U8:   return visitor.template operator()<uint8_t>();
    case DType::U16:  return visitor.template operator()<uint16_t>();
    case DType::U32:  return visitor.template operator()<uint32_t>();
    case DType::U64:  return visitor.template operator()<uint64_t>();
    case DType::F16:  return visitor.template operator()<Float16>();
    case DType::BF16: return visitor.template operator()<BFloat16>();
    case DType::F32:  return visitor.template operator()<float>();
    case DType::F64:  break;
  }
  // clang-format on
  return visitor.template operator()<double>();
}

}  // namespace weft
