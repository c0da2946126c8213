#include "weft/graph/compiler/quantized_patterns.h"

#include <algorithm>
#include <cmath>

#include "weft/ops/ir/evaluate.h"

namespace weft::internal {
namespace {

/// How far a chain of moves is followed.
constexpr int kMostMoves = 8;

std::optional<Bytes> follow_to_bytes(Value x, int moves) {
  const std::optional<Made> made = made_by(x);
  if (!made) return std::nullopt;
  if (made->op->name == "dequantize") {
    if (made->inputs[0].dtype() != DType::U8 || made->inputs[1].rank() > 0) return std::nullopt;
    return Bytes{made->inputs[0], Scaling::of(made->inputs, made->attributes)};
  }
  if (moves == 0 || !moves_elements(*made->op, made->attributes)) return std::nullopt;
  std::optional<Bytes> bytes = follow_to_bytes(made->inputs[0], moves - 1);
  if (bytes) bytes->values = made->on(bytes->values);
  return bytes;
}

bool follows_from_constants(Value value, int steps) {
  if (constant_of(value) != nullptr) return true;
  const std::optional<Made> made = made_by(value);
  if (!made || steps == 0) return false;
  const Op& op = *made->op;
  return (op.expands || op.name == "cast" || moves_elements(op, made->attributes)) &&
         std::ranges::all_of(made->inputs,
                             [&](Value input) { return follows_from_constants(input, steps - 1); });
}

}  // namespace

bool has_quantization(const Function& function) {
  return std::ranges::any_of(function.nodes, [](const Node& node) {
    return node.op->expands || node.op->name == "quantize";
  });
}

bool moves_elements(const Op& op, const Attributes& attributes) {
  return op.name == "reshape" || op.name == "transpose" || op.name == "slice" ||
         op.name == "take" || (op.name == "pool" && !attributes.contains("count_padding"));
}

std::optional<Steps> Bytes::steps() const {
  const std::optional<double> scale = number_of(scaling.scale);
  const std::optional<double> zero = number_of(scaling.zero);
  if (!scale || !zero || !std::isnormal(static_cast<float>(*scale)) || *scale < 0 ||
      *zero != std::clamp(std::round(*zero), 0.0, 255.0))
    return std::nullopt;
  return Steps{static_cast<float>(*scale), static_cast<float>(*zero)};
}

std::optional<Bytes> bytes_behind(Value x) { return follow_to_bytes(x, kMostMoves); }

bool is_stored(Value value) { return follows_from_constants(value, kMostMoves); }

Value copy_stored(Value value, FunctionBuilder& body) {
  if (const Tensor* constant = constant_of(value)) return body.constant(*constant);
  Made made = made_by(value).value();
  for (Value& input : made.inputs) input = copy_stored(input, body);
  return made.on(made.inputs[0]);
}

Tensor compute_stored(Value value) {
  FunctionBuilder body;
  body.output(Role::Data, "0", copy_stored(value, body));
  return evaluate(body.function());
}

int64_t stored_bits(Value value) {
  const std::optional<Made> made = made_by(value);
  if (made && made->op->name == "unpack") return made->attributes.integer("bits");
  return made && moves_elements(*made->op, made->attributes) ? stored_bits(made->inputs[0])
                                                             : 8 * element_bytes(value.dtype());
}

}  // namespace weft::internal
