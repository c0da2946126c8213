// A gradient as a value of the graph.
//
// gradient (y, x): as a vertex emits and saves it. The way from x to y may lie in other vertices.
// derivative (x, captured...): what `close_gradients` makes of that. Its "body" computes y.
#include "weft/ops/ir/differentiate.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

Types infer_open_gradient(const Types& inputs, const Attributes&) {
  require_f32(inputs);
  return {like(inputs[1])};
}

/// It computes y again, which the removal of common code undoes.
Values expand_derivative(const Values& inputs, const Attributes& attributes) {
  // A value of its own, since a pass may have found x equal to a captured one.
  Values arguments = inputs;
  const Value x = arguments[0] = inputs[0] * 1;
  const Value y = x.builder().call(body_of(attributes), arguments)[0];
  return {differentiate(y, {&x, 1})[0].value_or(zeros_like(x))};
}

}  // namespace

std::vector<Op> derivative_ops() {
  return {{.name = "gradient", .inputs = {2}, .infer = infer_open_gradient},
          {.name = "derivative",
           .inputs = {1, Op::kAny},
           .infer = infer_like_first,
           .decompose = expand_derivative,
           .compiler_only = true}};
}

}  // namespace internal

Value gradient(Value y, Value x) { return internal::emit("gradient", {y, x}); }

}  // namespace weft
