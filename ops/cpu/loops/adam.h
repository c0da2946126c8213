// The vector loop of the op "adam".
#pragma once

#include <array>
#include <cstdint>

namespace weft::internal {

struct AdamStep {
  float beta1 = 0;
  float beta2 = 0;
  /// 1 less each beta, which f32 would round badly.
  float share1 = 0;
  float share2 = 0;
  float epsilon = 0;
  float kept = 0;
  float rate = 0;
  float correction = 0;
  const float* gradient = nullptr;
  /// The weight, both moments, and the peak or null. Each may be overwritten by its next value.
  std::array<const float*, 4> before{};
  std::array<float*, 4> after{};
};

/// For the elements begin..end-1.
void take_adam_step(const AdamStep& step, int64_t begin, int64_t end);

}  // namespace weft::internal
