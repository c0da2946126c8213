// The quantised layers that ONNX Runtime's quantiser and optimiser write. Each becomes its twin on
// floats between conversions.
#include <algorithm>

#include "weft/serialization/onnx/import/lists.h"
#include "weft/serialization/onnx/import/scaled.h"

namespace weft::internal {
namespace {

/// Each of `count` operands is followed by its scale and zero point, and those of the result come
/// last.
Converter on_floats(const std::string& type, size_t count) {
  return [=](Call& call) {
    std::vector<std::optional<Value>> operands;
    while (operands.size() < count) operands.emplace_back(real_input(call, 3 * operands.size()));
    const auto opset =
        static_cast<int>(std::clamp<int64_t>(call.get_or<int64_t>("opset", 17), kOldestOpset, 17));
    if (type == "Softmax" && !call.has("axis"))
      return quantized_output(call, softmax_of_floats(*operands[0], -1), 3);
    return quantized_output(call, call.as_operator(type, operands, opset)[0], 3 * count);
  };
}

Converter pool_on_floats(const std::string& type) {
  return [=](Call& call) {
    const bool is_channels_last = call.flag("channels_last");
    Value x = real_input(call, 0);
    for (int axis = x.rank() - 1; is_channels_last && axis > 1; --axis)
      x = swap_axes(x, axis, axis - 1);
    Value y = quantized_output(call, call.as_operator(type, {x})[0], 3);
    for (int axis = 2; is_channels_last && axis < y.rank(); ++axis)
      y = swap_axes(y, axis, axis - 1);
    return y;
  };
}

Outputs linear_concatenation(Call& call) {
  std::vector<std::optional<Value>> parts;
  for (size_t input = 2; input < call.num_inputs(); input += 3)
    parts.emplace_back(real_input(call, input));
  if (parts.empty()) throw InvalidArgument("it has nothing to join");
  return quantized_output(call, call.as_operator("Concat", parts)[0], 0, 2);
}

Outputs linear_choice(Call& call) {
  return quantized_output(call, where(call.input(0), real_input(call, 1), real_input(call, 4)), 7,
                          1);
}

/// Its third operand is in steps of alpha times the other two scales. Without a scale for it, the
/// result is f32.
Outputs quantized_gemm(Call& call) {
  const double alpha = call.get_or("alpha", 1.0);
  const bool transposes_left = call.flag("transA");
  const bool transposes_right = call.flag("transB");
  const Value a = real_input(call, 0, transposes_left ? 1 : 0);
  Value y = emit(
      "matmul",
      {transposes_left ? swap_axes(a, 0, 1) : a, real_input(call, 3, transposes_right ? 0 : 1)},
      {{"transpose_right", int64_t{transposes_right}}});
  if (call.has_input(6))
    y += cast(call.input(6), DType::F32) * (read_scale(call, 1) * read_scale(call, 4));
  if (alpha != 1) y *= alpha;
  return call.has_input(7) ? quantized_output(call, y, 7) : y;
}

Value biased_product(Call& call, Value left, Value right, size_t bias) {
  const Value y = call.as_operator("MatMul", {left, right})[0];
  return call.has_input(bias) ? y + call.input(bias) : y;
}

Outputs product_to_floats(Call& call) {
  return narrow(
      biased_product(call, real_input(call, 0, {2, 4, -2}), real_input(call, 1, {3, 5, -1}), 6),
      call.dtype(2));
}

Outputs dynamic_product(Call& call) {
  const Values steps = emit_all("choose_steps", {call.input(0)});
  const Scaling scaling{steps[0], steps[1]};
  return biased_product(call, dequantize(quantize(call.input(0), scaling, DType::U8), scaling),
                        real_input(call, 1, -1), 4);
}

/// Inputs: x, the weight, the bias, the two scales, the mask, the two zero points, the past.
Outputs quantized_attention(Call& call) {
  return call.as_operator("com.microsoft.Attention",
                          {real_input(call, 0, {3, 6}), real_input(call, 1, {4, 7, -1}),
                           call.input(2), call.optional_input(5), call.optional_input(8)});
}

/// After the eight inputs of the twin come a scale for each of the five tables and vectors, and
/// then as many zero points.
Outputs quantized_embedding(Call& call) {
  std::vector<std::optional<Value>> inputs;
  for (size_t i = 0; i < 8; ++i) {
    const bool is_quantized = i >= 2 && i < 7 && call.has_input(i);
    inputs.push_back(is_quantized ? real_input(call, i, {i + 6, i + 11}) : call.optional_input(i));
  }
  return call.as_operator("com.microsoft.EmbedLayerNormalization", inputs);
}

/// Its weights are stored transposed, with a scale for each direction or also for each gate's unit.
/// The recurrence runs in f32.
Outputs dynamic_lstm(Call& call) {
  std::vector<std::optional<Value>> inputs(8);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = call.optional_input(i);
  for (const size_t i : {1, 2}) {
    const auto spread = [](Value numbers) {
      return reshape(numbers,
                     {numbers.rank() == 0 ? 1 : ValueOrNumber(size_of(numbers, 0)), 1, -1});
    };
    require_rank(call.input(i).type(), 3, 3);
    inputs[i] = swap_axes(
        (cast(call.input(i), DType::F32) - spread(cast(call.input(7 + 2 * i), DType::F32))) *
            spread(read_scale(call, 6 + 2 * i)),
        1, 2);
  }
  return call.as_operator("LSTM", inputs);
}

}  // namespace

Operators quantized_layer_operators() {
  return {
      {"com.microsoft.DynamicQuantizeLSTM", dynamic_lstm},
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_product},
      {"com.microsoft.MatMulIntegerToFloat", product_to_floats},
      {"com.microsoft.QAttention", like_input(2, quantized_attention)},
      {"com.microsoft.QEmbedLayerNormalization", quantized_embedding},
      {"com.microsoft.QGemm", quantized_gemm},
      {"com.microsoft.QLinearAdd", on_floats("Add", 2)},
      {"com.microsoft.QLinearAveragePool", pool_on_floats("AveragePool")},
      {"com.microsoft.QLinearConcat", linear_concatenation},
      {"com.microsoft.QLinearGlobalAveragePool", pool_on_floats("GlobalAveragePool")},
      {"com.microsoft.QLinearLeakyRelu", on_floats("LeakyRelu", 1)},
      {"com.microsoft.QLinearMul", on_floats("Mul", 2)},
      {"com.microsoft.QLinearReduceMean", on_floats("ReduceMean", 1)},
      {"com.microsoft.QLinearSigmoid", on_floats("Sigmoid", 1)},
      {"com.microsoft.QLinearSoftmax", on_floats("Softmax", 1)},
      {"com.microsoft.QLinearWhere", linear_choice},
  };
}

}  // namespace weft::internal
