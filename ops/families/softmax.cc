// Softmax and its logarithm, over one axis.
#include "weft/ops/cpu/loops/softmax.h"

#include "weft/core/system/threads.h"
#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/select.h"

namespace weft {
namespace internal {
namespace {

Types infer_softmax(const Types& inputs, const Attributes& attributes) {
  require_f32(inputs);
  axis_attribute(attributes, inputs[0].rank());
  attributes.integer("logarithmic");
  return {like(inputs[0])};
}

Gradients softmax_gradient(const Backward& node) {
  return {emit("softmax_backward", {node.results[0], node.gradient()}, node.attributes)};
}

Values decompose_softmax_backward(const Values& inputs, const Attributes& attributes) {
  const Value y = inputs[0];
  const Value g = inputs[1];
  const Axes axis = attributes.integer("axis");
  return {is_set(attributes, "logarithmic") ? g - exp(y) * sum(g, axis, true)
                                            : y * (g - sum(g * y, axis, true))};
}

/// Serves both directions: the backward one has two inputs.
Kernel prepare_softmax(KernelRequest& request) {
  const int64_t axis = request.attributes->integer("axis");
  Layout& result = request.results[0];
  result = result.with_innermost(axis);
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    request.inputs[i] = result;
    request.in_place.push_back({.result = 0, .input = i});
  }
  const SoftmaxRows all{result.shape.num_elements() / result.shape[axis], result.shape[axis],
                        request.attributes->integer("logarithmic") != 0};
  return {"weft:softmax", [all](const KernelArguments& arguments) {
            parallel_for(all.rows, 1 + 4096 / all.columns, [&](int64_t begin, int64_t end) {
              const SoftmaxRows part{end - begin, all.columns, all.logarithmic};
              const int64_t start = begin * all.columns;
              if (arguments.inputs.size() == 1) {
                softmax_rows(part, arguments.input(0) + start, arguments.result() + start);
              } else {
                softmax_backward_rows(part, arguments.input(0) + start, arguments.input(1) + start,
                                      arguments.result() + start);
              }
            });
          }};
}

}  // namespace

std::vector<Op> softmax_ops() {
  return {
      {"softmax", {1}, infer_softmax, softmax_gradient, selecting(Work::Softmax, prepare_softmax)},
      {.name = "softmax_backward",
       .inputs = {2},
       .infer = infer_softmax,
       .prepare = selecting(Work::Softmax, prepare_softmax),
       .decompose = decompose_softmax_backward,
       .compiler_only = true},
  };
}

}  // namespace internal

Value softmax(Value x, int64_t axis) {
  return internal::emit("softmax", {x}, {{"axis", axis}, {"logarithmic", 0}});
}

Value log_softmax(Value x, int64_t axis) {
  return internal::emit("softmax", {x}, {{"axis", axis}, {"logarithmic", 1}});
}

}  // namespace weft
