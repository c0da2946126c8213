// Conversion between floats and scaled integers, and the standard layers on those. Each layer
// becomes its twin on floats between conversions, which the compiler turns back into integers.
#include "weft/graph/compiler/patterns.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"
#include "weft/serialization/onnx/import/scaled.h"

namespace weft::internal {
namespace {

ScalingInputs usual_scaling(Call& call) {
  return {1, 2, call.get_or<int64_t>("axis", 1), call.get_or<int64_t>("block_size", 0)};
}

DType type_attribute(Call& call, std::string_view name, DType otherwise) {
  const auto number = call.get_or<int64_t>(name, 0);
  return number == 0 ? otherwise : dtype_from_onnx(number);
}

Outputs quantize_linear(Call& call) {
  call.ignore("saturate");  // It concerns only 8-bit floats.
  const auto number = call.get_or<int64_t>("output_dtype", 0);
  const bool has_nibbles =
      number == kOnnxInt4 || number == kOnnxUint4 || (call.has_input(2) && call.has_nibbles(2));
  const DType to = call.has_input(2) ? call.dtype(2)
                   : has_nibbles     ? (number == kOnnxInt4 ? DType::I8 : DType::U8)
                                     : type_attribute(call, "output_dtype", DType::U8);
  Scaling scaling = read_scaling(call, usual_scaling(call));
  Value x = cast(call.input(0), DType::F32);
  const DType precision = type_attribute(call, "precision", call.dtype(1));
  if (precision == DType::F16 || precision == DType::BF16) {
    x = cast(cast(x / spread_over(x, scaling.scale, scaling), precision), DType::F32);
    scaling.scale = broadcast_to(scalar_like(x, 1), sizes_of(scaling.scale));
  }
  return quantize(x, scaling, to, has_nibbles ? 4 : 0);
}

Outputs dequantize_linear(Call& call) {
  Scaling scaling = read_scaling(call, usual_scaling(call));
  scaling.rounds_input = call.flag(kRoundsInput);
  return narrow(dequantize(call.input(0), scaling),
                type_attribute(call, "output_dtype", call.dtype(1)));
}

Outputs quantize_dynamically(Call& call) {
  const Values steps = emit_all("choose_steps", {call.input(0)});
  return Values{quantize(call.input(0), {steps[0], steps[1]}, DType::U8), steps[0],
                cast(steps[1], DType::U8)};
}

Outputs integer_product(Call& call) {
  const Value left = real_input(call, 0, {std::nullopt, 2, -2});
  const Value right = real_input(call, 1, {std::nullopt, 3, -1});
  if (made_by(left, "dequantize") && read_scaling(call, {std::nullopt, 2}).zero.rank() == 0 &&
      left.rank() > 1 && right.rank() == 2)
    return emit("exact", {call.as_operator("MatMul", {left, right})[0]});
  // The integer kernels do not take these, and f32 would round their sums.
  return cast(call.as_operator("MatMul", {cast(left, DType::I64), cast(right, DType::I64)})[0],
              DType::I32);
}

Outputs integer_convolution(Call& call) {
  return emit("exact", {call.as_operator("Conv", {real_input(call, 0, {std::nullopt, 2}),
                                                  real_input(call, 1, {std::nullopt, 3, 0})})[0]});
}

Outputs linear_product(Call& call) {
  return quantized_output(
      call, call.as_operator("MatMul", {real_input(call, 0, -2), real_input(call, 3, -1)})[0], 6);
}

/// Its bias is in steps of the product of the other two scales.
Outputs linear_convolution(Call& call) {
  const bool is_channels_last = call.flag("channels_last");
  Value x = real_input(call, 0);
  std::vector<int64_t> order = axes_except(x, -1);
  order.insert(order.begin() + (order.empty() ? 0 : 1), x.rank() - 1);
  if (is_channels_last) x = transpose(x, order);
  std::optional<Value> bias = call.optional_input(8);
  if (bias) bias = cast(*bias, DType::F32) * (read_scale(call, 1) * read_scale(call, 4));
  const Value y =
      quantized_output(call, call.as_operator("Conv", {x, real_input(call, 3, 0), bias})[0], 6);
  return is_channels_last ? transpose(y, inverse_order(order)) : y;
}

}  // namespace

Operators quantization_operators() {
  return {{"ConvInteger", integer_convolution},
          {"DequantizeLinear", dequantize_linear},
          {"DynamicQuantizeLinear", quantize_dynamically},
          {"MatMulInteger", integer_product},
          {"QLinearConv", linear_convolution},
          {"QLinearMatMul", linear_product},
          {"QuantizeLinear", quantize_linear},
          {"com.microsoft.DequantizeLinear", dequantize_linear},
          {"com.microsoft.QLinearConv", linear_convolution},
          {"com.microsoft.QuantizeLinear", quantize_linear}};
}

}  // namespace weft::internal
