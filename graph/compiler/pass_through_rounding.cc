// Quantising and converting back has no gradient, so training takes that of the clamp alone. Each
// tensor of integers gets a smooth twin, which is what it would be without the rounding.
#include <algorithm>
#include <unordered_map>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// `value` without its rounding, if it is a rounded number that was then shifted and clamped.
std::optional<Value> unrounded(Value value, int steps = 4) {
  const std::optional<Made> made = made_by(value);
  if (!made || steps == 0) return std::nullopt;
  const std::string_view op = made->op->name;
  if (op == "round") return made->inputs[0];
  if (op != "add" && op != "minimum" && op != "maximum") return std::nullopt;
  const std::optional<Value> inner = unrounded(made->inputs[0], steps - 1);
  return inner ? std::optional(made->on(*inner)) : std::nullopt;
}

class SmoothTwins {
 public:
  Values emit(FunctionBuilder& builder, const Node& node, const Values& inputs) {
    Values results = builder.emit(*node.op, inputs, node.attributes);
    if (results.size() != 1 || inputs.empty() || constant_of(inputs[0]) != nullptr) return results;
    if (const std::optional<Value> twin =
            twin_of({node.op, inputs, node.attributes}, results[0].dtype())) {
      if (results[0].dtype() == DType::F32)
        return {internal::emit("surrogate", {results[0], *twin})};
      twins_.emplace(results[0].id(), *twin);
    }
    return results;
  }

 private:
  std::optional<Value> twin_of(Made node, DType result) const {
    const std::string_view op = node.op->name;
    const Value x = node.inputs[0];
    const auto spread = [&](size_t input) {
      return stop_gradient(
          spread_over(x, node.inputs[input], Scaling::of(node.inputs, node.attributes)));
    };
    if (op == "quantize") {
      const auto bound = [&](std::string_view name) {
        return static_cast<double>(node.attributes.integer(name));
      };
      return clip(x / spread(1) + spread(2), bound("low") - 0.5, bound("high") + 0.5);
    }
    // The same, spelled out.
    if (op == "cast" && is_integer(result) && x.dtype() == DType::F32 && made_by(x, "minimum"))
      return unrounded(x);
    const auto has_twin = [&](Value input) { return twins_.contains(input.id()); };
    if (op == "concatenate" && std::ranges::any_of(node.inputs, has_twin)) {
      for (Value& part : node.inputs)
        part = has_twin(part) ? twins_.at(part.id()) : cast(part, DType::F32);
      return node.on(node.inputs[0]);
    }
    if (!has_twin(x)) return std::nullopt;
    const Value twin = twins_.at(x.id());
    if (op == "dequantize") return (twin - spread(2)) * spread(1);
    if (op == "cast" && result == DType::F32) return twin;
    if (op == "pad") node.inputs[3] = cast(node.inputs[3], DType::F32);
    return op == "pad" || moves_elements(*node.op, node.attributes) ? std::optional(node.on(twin))
                                                                    : std::nullopt;
  }

  std::unordered_map<ValueId, Value> twins_;
};

}  // namespace

Function pass_through_rounding(Function function) {
  const auto rounds = [](const Node& node) {
    return node.op->name == "round" || node.op->name == "quantize";
  };
  if (std::ranges::none_of(function.nodes, rounds)) return function;
  SmoothTwins twins;
  return rewrite(function, std::bind_front(&SmoothTwins::emit, &twins));
}

}  // namespace weft::internal
