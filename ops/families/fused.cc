// The ops that fusion leaves behind. Each holds the nodes that it replaces as its "body", and falls
// back on them if it has no kernel.
#include "weft/ops/families/element_wise.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// The body's first node has the kernel, and the first of the inputs. Each later node reads the
/// first result of the one before and, if it is binary, the next input.
Kernel prepare_with_epilogue(KernelRequest& request) {
  const Function& body = body_of(*request.attributes);
  const Node& anchor = body.nodes.front();
  size_t operand = anchor.inputs.size();
  if (!body.type(anchor.results[0]).is_concrete()) {
    // It was fused on the guess that no operand is larger than the kernel's result.
    Types own;
    for (size_t i = 0; i < operand; ++i)
      own.push_back(TensorType::of(request.inputs[i].dtype, request.inputs[i].shape));
    if (anchor.op->infer(own, anchor.attributes)[0].shape() != request.results[0].shape) return {};
  }
  for (const Node& node : std::span(body.nodes).subspan(1)) {
    request.epilogue.push_back({*node.op->post_op, operand});
    operand += request.epilogue.back().is_binary() ? 1 : 0;
  }
  request.attributes = &anchor.attributes;
  return anchor.op->prepare(request);
}

Types infer_from_body(const Types&, const Attributes& attributes) {
  const Function& body = body_of(attributes);
  Types types;
  for (const Port& output : body.outputs) types.push_back(body.type(output.value));
  return types;
}

/// A constant that its body computes. The scheduler has that done when a kernel first reads it.
Op deferred_op() {
  return {.name = "deferred", .inputs = {0}, .infer = infer_from_body, .compiler_only = true};
}

// A body's types may be those of other sizes, since a function can be fused before it is bound.

Types infer_with_epilogue(const Types& inputs, const Attributes& attributes) {
  const Node& anchor = body_of(attributes).nodes.front();
  const auto operands = inputs.begin() + std::ssize(anchor.inputs);
  Types results = anchor.op->infer({inputs.begin(), operands}, anchor.attributes);
  for (auto operand = operands; operand != inputs.end(); ++operand)
    results[0].sizes = broadcast_sizes(results[0].sizes, operand->sizes);
  return results;
}

Types infer_tiled(const Types& inputs, const Attributes& attributes) {
  Sizes sizes;
  for (const TensorType& input : inputs) sizes = broadcast_sizes(sizes, input.sizes);
  Types results = infer_from_body(inputs, attributes);
  for (TensorType& result : results) result.sizes = sizes;
  return results;
}

Op fused(std::string_view name, Types (*infer)(const Types&, const Attributes&),
         Kernel (*prepare)(KernelRequest&)) {
  return {
      .name = name,
      .inputs = {1, Op::kAny},
      .infer = infer,
      .prepare = prepare,
      .decompose =
          [](const Values& inputs, const Attributes& attributes) {
            return inputs[0].builder().call(body_of(attributes), inputs);
          },
      .compiler_only = true,
  };
}

}  // namespace

std::vector<Op> fused_ops() {
  return {deferred_op(), fused("with_epilogue", infer_with_epilogue, prepare_with_epilogue),
          fused("tiled", infer_tiled, [](KernelRequest& request) {
            return prepare_tiled_loop(body_of(*request.attributes), request);
          })};
}

}  // namespace weft::internal
