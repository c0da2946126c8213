// The ops that fusion leaves behind. Each holds the nodes that it replaces as its "body", and falls
// back on them if it has no kernel.
#include "weft/ops/families/element_wise.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

const Function& body_of(const Attributes& attributes) {
  return *attributes.get<FunctionPointer>("body");
}

/// The body's first node has the kernel, and the first of the inputs. Each later node reads the
/// first result of the one before and, if it is binary, the next input.
Kernel prepare_with_epilogue(KernelRequest& request) {
  const Function& body = body_of(*request.attributes);
  const Node& anchor = body.nodes.front();
  size_t operand = anchor.inputs.size();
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

Op fused(std::string_view name, Kernel (*prepare)(KernelRequest&)) {
  return {
      .name = name,
      .inputs = {1, Op::kAny},
      .infer = infer_from_body,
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
  return {deferred_op(), fused("with_epilogue", prepare_with_epilogue),
          fused("loop", [](KernelRequest& request) {
            return prepare_tiled_loop(body_of(*request.attributes), request);
          })};
}

}  // namespace weft::internal
