// Quantised tensors, in the form of QuantizeLinear and DequantizeLinear around the usual operators.
#include "weft/serialization/onnx/export/quantization.h"

#include <algorithm>
#include <cmath>

#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/serialization/onnx/operation.h"

namespace weft::internal::exporting {
namespace {

Attributes axis_and_block(const Scaling& scaling) {
  Attributes attributes;
  if (scaling.scale.rank() > 0) attributes.set("axis", scaling.axis);
  if (scaling.block > 0) attributes.set("block_size", scaling.block);
  return attributes;
}

/// The zero points as ONNX has them: in the type of the integers, and as many as the scales.
Wire write_zeros(const Call& call, DType dtype) {
  const Value scale = call.values[1];
  const Value zero = call.values[2];
  if (scale.type().is_concrete() && is_stored(zero)) {
    Tensor all = Tensor::uninitialized(dtype, shape_of(scale));
    all.copy_from(compute_stored(zero).cast(dtype));
    return call.out.constant(all);
  }
  const Wire given =
      zero.rank() == scale.rank()
          ? call.inputs[2]
          : call.out.node("Expand", {call.inputs[2], call.out.shape(call.inputs[1])});
  return call.out.cast(given, dtype);
}

Wires write_quantize(const Call& call) {
  Writer& out = call.out;
  const DType dtype = call.results[0].dtype;
  const Wire q =
      out.node("QuantizeLinear", {call.inputs[0], call.inputs[1], write_zeros(call, dtype)},
               axis_and_block(Scaling::of(call.values, call.attributes)), dtype);
  const int64_t low = call.attributes.integer("low");
  const int64_t high = call.attributes.integer("high");
  if (high - low + 1 == int64_t{1} << 8 * element_bytes(dtype)) return {q};
  const auto bound = [&](int64_t number) {
    return out.number(static_cast<double>(number), DType::F32);
  };
  return {out.cast(out.node("Clip", {out.cast(q, DType::F32), bound(low), bound(high)}), dtype)};
}

bool has_fraction(Value numbers) {
  return is_stored(numbers) &&
         std::ranges::any_of(compute_stored(numbers).to_vector<float>(),
                             [](float each) { return each != std::round(each); });
}

/// Empty unless the integers, the scales and the zero points are all stored, and the last are
/// whole.
std::optional<Wire> write_stored(Writer& out, const Values& inputs, const Attributes& attributes,
                                 bool transposes) {
  if (!std::ranges::all_of(inputs, is_stored) || has_fraction(inputs[2])) return std::nullopt;
  Scaling scaling = Scaling::of(inputs, attributes);
  if (transposes) scaling.axis = 1 - scaling.axis;
  const bool has_nibbles = stored_bits(inputs[0]) <= 4 && out.opset() >= kOpsetOfBlocks;
  const auto arranged = [&](const Tensor& tensor) {
    return transposes && tensor.rank() == 2 ? tensor.transpose({1, 0}) : tensor;
  };
  const auto integers = [&](const Tensor& tensor) {
    return has_nibbles ? out.nibbles(arranged(tensor)) : out.constant(arranged(tensor));
  };
  const Tensor scales = compute_stored(inputs[1]);
  Wires operands = {integers(compute_stored(inputs[0])),
                    out.stored(arranged(scales), DType::F32, "", StoredTensor::Kind::Fixed)};
  Tensor zeros = Tensor::uninitialized(inputs[0].dtype(), scales.shape());
  zeros.copy_from(compute_stored(inputs[2]).cast(zeros.dtype()));
  if (scaling.block == 0 || !identical(zeros, Tensor::zeros(zeros.dtype(), zeros.shape())))
    operands.push_back(integers(zeros));
  Attributes settings = axis_and_block(scaling);
  if (scaling.rounds_input) settings.set(kRoundsInput, 1);
  return out.node("DequantizeLinear", operands, settings, DType::F32);
}

Wires write_dequantize(const Call& call) {
  Writer& out = call.out;
  if (const std::optional<Wire> stored = write_stored(out, call.values, call.attributes, false))
    return {*stored};
  const Attributes settings = axis_and_block(Scaling::of(call.values, call.attributes));
  if (!has_fraction(call.values[2]))
    return {out.node("DequantizeLinear",
                     {call.inputs[0], call.inputs[1], write_zeros(call, call.type().dtype)},
                     settings, DType::F32)};
  // A tensor of ones spreads the products of scales and zero points over the elements.
  const Wire ones =
      out.node("Expand", {out.number(1, call.type().dtype), out.shape(call.inputs[0])});
  return {out.node(
      "Sub",
      {out.node("DequantizeLinear", {call.inputs[0], call.inputs[1]}, settings, DType::F32),
       out.node("DequantizeLinear", {ones, out.node("Mul", {call.inputs[1], call.inputs[2]})},
                settings, DType::F32)})};
}

Wires write_unpack(const Call& call) {
  Writer& out = call.out;
  const int64_t bits = call.attributes.integer("bits");
  const auto number = [&](int64_t value) {
    return out.number(static_cast<double>(value), DType::I32);
  };
  const Wire bytes = out.unsqueeze(out.cast(call.inputs[0], DType::I32), {-1});
  const int64_t sign = call.results[0].dtype == DType::I8 ? 1 << (bits - 1) : 0;
  Wires fields;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    const Wire raised =
        out.node("Add", {out.node("Div", {bytes, number(1 << shift)}), number(sign)});
    fields.push_back(out.node("Sub", {out.node("Mod", {raised, number(1 << bits)}), number(sign)}));
  }
  Integers sizes(call.type().rank(), 0);
  sizes.back() = call.results[0][-1].is_number() ? call.results[0][-1].number() : -1;
  return {out.cast(out.node("Reshape", {out.concatenate(fields, -1), out.integers(sizes)}),
                   call.results[0].dtype)};
}

Wires write_choose_steps(const Call& call) {
  const Wires results =
      call.out.nodes("DynamicQuantizeLinear", call.inputs, {}, {DType::U8, DType::F32, DType::U8});
  return {results[1], call.out.cast(results[2], DType::F32)};
}

}  // namespace

std::optional<Wire> write_transposed_weight(const Call& call, Value weight) {
  const std::optional<Node> maker = call.translator.producer(weight, "dequantize");
  if (!maker || weight.rank() != 2) return std::nullopt;
  return write_stored(call.out, weight.builder().values(maker->inputs), maker->attributes, true);
}

std::optional<Wire> write_take_first(const Call& call) {
  const std::optional<Node> maker = call.translator.producer(call.values[0], "dequantize");
  if (!maker || call.axis() != 0) return std::nullopt;
  FunctionBuilder& builder = call.values[0].builder();
  const Values table = builder.values(maker->inputs);
  const Scaling scaling = Scaling::of(table, maker->attributes);
  if (scaling.block > 0 && scaling.axis == 0) return std::nullopt;
  const size_t first = builder.function().nodes.size();
  const Value rows = take_dequantized(table[0], scaling, call.values[1], call.attributes);
  call.translator.translate(first);
  return call.translator.wire(rows);
}

Rules quantization_rules() {
  return {{"choose_steps", write_choose_steps},
          {"dequantize", write_dequantize},
          {"exact", by_decomposition},
          {"quantize", write_quantize},
          {"unpack", write_unpack}};
}

}  // namespace weft::internal::exporting
