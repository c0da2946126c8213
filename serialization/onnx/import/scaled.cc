#include "weft/serialization/onnx/import/scaled.h"

#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {

Value read_scale(const Call& call, size_t input, bool is_of_blocks) {
  const Value scale = cast(call.input(input), DType::F32);
  if (is_stored(scale)) {
    with_context([&] { return join_text("the scale ", call.name_of(input)); },
                 [&] { require_scales(compute_stored(scale), is_of_blocks); });
  }
  return scale;
}

Scaling read_scaling(const Call& call, const ScalingInputs& inputs) {
  const auto simplest = [&](Value numbers) {
    if (inputs.block > 0 || numbers.rank() == 0) return numbers;
    if (!numbers.type().is_concrete()) call.require_known_sizes();
    return numbers.type().is_concrete() && shape_of(numbers).num_elements() == 1 ? scalar(numbers)
                                                                                 : numbers;
  };
  const auto number = [&](float value) { return call.constant(Tensor::scalar(value)); };
  const Value zero =
      call.has_input(inputs.zero) ? simplest(cast(call.input(inputs.zero), DType::F32)) : number(0);
  Value scale =
      inputs.scale ? simplest(read_scale(call, *inputs.scale, inputs.block > 0)) : number(1);
  if (scale.rank() < zero.rank()) scale = broadcast_to(scale, sizes_of(zero));
  return {scale, zero, inputs.axis, inputs.block};
}

Value real_input(const Call& call, size_t input, const ScalingInputs& scaling) {
  const Scaling own = read_scaling(call, scaling);
  // Those of a stack of matrices have all its axes.
  if (own.block == 0 && own.scale.rank() > 1)
    return (cast(call.input(input), DType::F32) - own.zero) * own.scale;
  return dequantize(call.input(input), own);
}

Value quantized_output(const Call& call, Value y, size_t scale, size_t like) {
  return quantize(y, read_scaling(call, {scale, scale + 1}),
                  call.dtype(call.has_input(scale + 1) ? scale + 1 : like));
}

}  // namespace weft::internal
