// The two 16-bit floating-point types. They are storage: arithmetic on them happens in float.
#pragma once

#include <cstdint>

namespace weft {

/// IEEE 754 binary16. Conversion from float rounds to nearest, ties to even.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  operator float() const;

  uint16_t bits = 0;
};

/// The upper half of a float. Conversion from float rounds to nearest, ties to even.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  operator float() const;

  uint16_t bits = 0;
};

}  // namespace weft
