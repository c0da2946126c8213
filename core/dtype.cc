#include "weft/core/dtype.h"

#include <algorithm>
#include <array>

#include "weft/core/error.h"

namespace weft {
namespace {

constexpr std::array<std::string_view, 13> kNames = {
    "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"};
constexpr std::array<int8_t, 13> kBytes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};

}  // namespace

std::string_view to_string(DType dtype) { return kNames.at(static_cast<size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    throw InvalidArgument("unknown element type '", name, "'; the types are ", kNames);
  }
  return static_cast<DType>(found - kNames.begin());
}

int64_t element_bytes(DType dtype) { return kBytes[static_cast<size_t>(dtype)]; }

}  // namespace weft
