// Ops that wait for a value to become known, as it does when a function is bound to its shapes,
// and then vanish.
#include <cstring>

#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// Lets a short i64 list serve as sizes, however it was computed.
Op settle_op() {
  return {
      .name = "settle",
      .infer =
          [](const Types& inputs, const Attributes&) {
            TensorType type = inputs[0];
            if (type.dtype != DType::I64 || !can_have_contents(type)) {
              throw InvalidArgument("sizes must be a short i64 list of fixed length, not ", type);
            }
            if (!type.contents) type.contents.emplace(type.shape().num_elements());
            return Types{type};
          },
      .shortcut = [](std::span<const Value> inputs, const Attributes&) -> std::optional<Value> {
        const std::optional<Tensor> known = evaluate(inputs[0]);
        if (!known) return std::nullopt;
        return inputs[0].builder().constant(*known);
      },
      .decides_sizes = true,
  };
}

void require_condition(const TensorType& type) {
  if (type.dtype != DType::Bool || type.rank() != 0)
    throw InvalidArgument(type, " is not one condition");
}

/// Inputs: a tensor, which is the result, and a condition. Throws the "message" unless that holds.
Op check_op() {
  return {
      .name = "check",
      .inputs = {2},
      .infer =
          [](const Types& inputs, const Attributes& attributes) {
            require_condition(inputs[1]);
            attributes.text("message");
            return Types{like(inputs[0])};
          },
      .gradient = [](const Backward& node) { return Gradients{node.gradient()}; },
      .prepare = [](KernelRequest& request) -> Kernel {
        request.require_row_major();
        request.in_place.push_back({.result = 0, .input = 0});
        return {"weft:check",
                [message = request.attributes->text("message"),
                 bytes = request.results[0].bytes()](const KernelArguments& arguments) {
                  if (!*arguments.input<bool>(1)) throw Unsupported(message);
                  std::memmove(arguments.results[0], arguments.inputs[0], bytes);
                }};
      },
      .shortcut = [](std::span<const Value> inputs,
                     const Attributes& attributes) -> std::optional<Value> {
        const std::optional<Tensor> holds = evaluate(inputs[1]);
        if (!holds) return std::nullopt;
        if (!holds->item<bool>()) throw Unsupported(attributes.text("message"));
        return inputs[0];
      },
  };
}

/// Inputs: a tensor, which is the result; a condition; and a tensor that is equal to the first if
/// the condition holds, and costs less.
Op prefer_op() {
  return {
      .name = "prefer",
      .inputs = {3},
      .infer =
          [](const Types& inputs, const Attributes&) {
            require_condition(inputs[1]);
            require_same_dtype(inputs[0], inputs[2]);
            return Types{like(inputs[0])};
          },
      .decompose = [](const Values& inputs, const Attributes&) { return Values{inputs[0]}; },
      .shortcut = [](std::span<const Value> inputs, const Attributes&) -> std::optional<Value> {
        const std::optional<Tensor> holds = evaluate(inputs[1]);
        if (!holds) return std::nullopt;
        return inputs[holds->item<bool>() ? 2 : 0];
      },
  };
}

}  // namespace

std::vector<Op> binding_ops() { return {settle_op(), check_op(), prefer_op()}; }

}  // namespace weft::internal
