// The matrix product. Weights stay as weft holds them, so that they keep their names and shapes.
#include <numeric>

#include "weft/serialization/onnx/export/quantization.h"

namespace weft::internal::exporting {
namespace {

Wire write_product(const Call& call, const Wires& inputs) {
  Writer& out = call.out;
  const bool transposed = is_set(call.attributes, "transpose_right");
  const bool has_bias = inputs.size() > 2;
  if (const auto weight =
          transposed ? write_transposed_weight(call, call.values[1]) : std::nullopt) {
    const Wire product = out.node("MatMul", {inputs[0], *weight});
    return has_bias ? out.node("Add", {product, inputs[2]}) : product;
  }
  if (call.results[0].rank() == 2 && is_floating(inputs[0].dtype) && (transposed || has_bias))
    return out.node("Gemm", inputs, {{"transB", int64_t{transposed}}});
  Integers order(call.type(1).rank());
  std::iota(order.begin(), order.end(), 0);
  if (transposed) std::iter_swap(order.end() - 2, order.end() - 1);
  const Wire product = out.node("MatMul", {inputs[0], out.transpose(inputs[1], order)});
  return has_bias ? out.node("Add", {product, inputs[2]}) : product;
}

Wires write_matmul(const Call& call) {
  Wires inputs;
  for (const Wire input : call.inputs) inputs.push_back(call.out.cast(input, widened(input.dtype)));
  return {call.out.cast(write_product(call, inputs), call.results[0].dtype)};
}

}  // namespace

Rules matmul_rules() { return {{"matmul", write_matmul}}; }

}  // namespace weft::internal::exporting
