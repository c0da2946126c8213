// How a parameter gets its first values.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "weft/core/random.h"
#include "weft/core/tensor.h"

namespace weft {

/// As in PyTorch, a weight [out, in, kernel...] has a fan-in of in * kernel and a fan-out of
/// out * kernel.
struct Initializer {
  enum class Kind : uint8_t {
    FanInUniform,
    Constant,
    Uniform,
    Normal,
    XavierUniform,
    XavierNormal,
    HeUniform,
    HeNormal,
    Orthogonal,
  };

  /// Uniform within 1 / sqrt(fan-in) of zero: PyTorch's default for its layers, and ours.
  static Initializer fan_in_uniform() { return {}; }
  static Initializer constant(double value) { return {Kind::Constant, 0, value}; }
  static Initializer uniform(double low, double high) {
    return {Kind::Uniform, (high - low) / 2, (high + low) / 2};
  }
  static Initializer normal(double mean, double deviation) {
    return {Kind::Normal, deviation, mean};
  }
  /// Variance gain^2 * 2 / (fan-in + fan-out).
  static Initializer xavier_uniform(double gain = 1) { return {Kind::XavierUniform, gain}; }
  static Initializer xavier_normal(double gain = 1) { return {Kind::XavierNormal, gain}; }
  /// Variance 2 / fan-in.
  static Initializer he_uniform() { return {Kind::HeUniform}; }
  static Initializer he_normal() { return {Kind::HeNormal}; }
  /// As a matrix [out, rest], its rows or its columns, whichever are fewer, are orthonormal.
  static Initializer orthogonal(double gain = 1) { return {Kind::Orthogonal, gain}; }

  /// An f32 tensor that depends only on the arguments.
  Tensor generate(const Shape& shape, const Random& random) const;

  void fields(auto& visit) {
    visit("kind", kind);
    visit("scale", scale);
    visit("offset", offset);
  }

  Kind kind = Kind::FanInUniform;
  /// Each value is `offset` plus `scale` times a draw of that kind.
  double scale = 1;
  double offset = 0;
};

/// The names under which they are saved, in order.
std::span<const std::string_view> enum_names(Initializer::Kind);

}  // namespace weft
