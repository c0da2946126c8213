// Steps: how a tensor of floats is held in bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/ops/attributes.h"

namespace weft::internal {

/// The byte q stands for (q - zero) * scale.
struct Steps {
  /// The attribute of that name, if there is one.
  static std::optional<Steps> find(const Attributes& attributes, std::string_view name) {
    if (!attributes.contains(name)) return std::nullopt;
    const auto& numbers = attributes.get<std::vector<double>>(name);
    return Steps{static_cast<float>(numbers[0]), static_cast<float>(numbers[1]),
                 static_cast<float>(numbers[2]), static_cast<float>(numbers[3])};
  }
  Attribute as_attribute() const { return std::vector<double>{scale, zero, low, high}; }

  friend bool operator==(const Steps&, const Steps&) = default;

  float scale = 1;
  // Whole numbers. What is rounded to steps is clamped to the last two.
  float zero = 0;
  float low = 0;
  float high = 255;
};

// The inputs of the ops integer_product, integer_convolution and compact_product, which
// families/integer.cc describes.
inline constexpr size_t kInput = 0;
inline constexpr size_t kWeight = 1;
inline constexpr size_t kBias = 2;
inline constexpr size_t kScales = 3;
inline constexpr size_t kZeros = 4;
inline constexpr size_t kInputScale = 5;
inline constexpr size_t kInputZero = 6;
inline constexpr size_t kResidual = 7;

}  // namespace weft::internal
