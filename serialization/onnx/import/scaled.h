// What the converters of quantised operators share.
#pragma once

#include <optional>

#include "weft/ops/families/quantization.h"
#include "weft/serialization/onnx/import/call.h"

namespace weft::internal {

/// That input as f32. Throws InvalidArgument, naming it, for a constant that is no scale.
Value read_scale(const Call& call, size_t input, bool is_of_blocks = false);

/// The positions of the inputs that say what a tensor's integers stand for. Without a scale it is
/// 1, and without a zero point that is 0.
struct ScalingInputs {
  std::optional<size_t> scale;
  size_t zero = 0;
  /// The axis that vectors of them run along.
  int64_t axis = 1;
  int64_t block = 0;
};
Scaling read_scaling(const Call& call, const ScalingInputs& inputs);

/// The input as the floats that it stands for.
Value real_input(const Call& call, size_t input, const ScalingInputs& scaling);
/// The same, where its scale and zero point are the next two inputs.
inline Value real_input(const Call& call, size_t input, int64_t axis = 1) {
  return real_input(call, input, {input + 1, input + 2, axis});
}
/// `y` in the steps of the input `scale` and the zero point after it, and in the type of that, or
/// else of the input `like`.
Value quantized_output(const Call& call, Value y, size_t scale, size_t like = 0);

}  // namespace weft::internal
