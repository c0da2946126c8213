// Weight: a parameter or a state, as a graph holds it.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/graph/runtime/held_tensor.h"
#include "weft/ops/value.h"

namespace weft::internal {

/// How a weight is held in signed integers.
struct WeightSteps {
  /// 8, or 4 with two neighbours along the last axis in each byte.
  int64_t bits = 8;
  /// The axis whose positions, or blocks of so many positions, each have a scale.
  int64_t axis = 0;
  int64_t block = 0;
  /// Whether a product may round its other operand to 8 bits as it runs.
  bool rounds_input = false;
  /// f32 or f16. Unset while the weight is still f32, and only rounded on its way to its readers.
  Tensor scales;
  /// With 4 bits, an i8 zero point for each scale. Otherwise they are 0.
  Tensor zeros;
};

struct Weight {
  /// Whether it is held in integers, which training cannot change.
  bool is_quantized() const { return steps && !is_floating(tensor.dtype()); }
  /// What a vertex sees of it, which is f32.
  TensorType type() const;
  Tensor floats() const;
  /// For one that is quantised: what stands for it in that function.
  Value dequantized(FunctionBuilder& builder) const;
  /// For one that is not yet: `value` as it would be. Gradients pass straight through.
  Value rounded(Value value) const;
  /// Throws InvalidArgument unless its parts suit each other, and make a weight of that shape.
  void check(const Shape& shape) const;

  /// Row-major: f32, 16-bit floats, or what `steps` say. Never written to, so graphs and models
  /// share it.
  HeldTensor tensor;
  /// Else it is a state.
  bool is_parameter = true;
  std::optional<WeightSteps> steps;
};

/// A parameter that is close to `values`, in that form. Throws InvalidArgument unless they are
/// finite.
Weight quantize_weight(const Tensor& values, WeightSteps form);

}  // namespace weft::internal
