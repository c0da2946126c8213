// Ops that write rows at positions given by another tensor, one after the other.
// Inputs: the rows to start from [n, ...], the positions i64[m], the updates [m, ...].
#include <cstring>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

BlockFunction find_update(std::optional<BinaryOp> combine, DType dtype) {
  return combine ? find_binary(*combine, dtype) : find_copy(dtype, dtype);
}

Types infer_scatter(const Types& inputs, std::optional<BinaryOp> combine) {
  require_same_dtype(inputs[0], inputs[2]);
  require_rank(inputs[0], 1);
  require_rank(inputs[1], 1, 1);
  Sizes updates = inputs[0].sizes;
  updates[0] = inputs[1][0];
  if (inputs[1].dtype != DType::I64 || !may_equal(updates, inputs[2].sizes)) {
    throw InvalidArgument("the positions ", inputs[1], " and the updates ", inputs[2],
                          " do not suit ", inputs[0]);
  }
  if (find_update(combine, inputs[0].dtype) == nullptr)
    throw InvalidArgument("it is not defined on ", inputs[0]);
  return {like(inputs[0])};
}

Kernel prepare_scatter(KernelRequest& request, std::optional<BinaryOp> combine) {
  request.require_row_major();
  request.in_place.push_back({.result = 0, .input = 0});
  const Layout& result = request.results[0];
  const int64_t rows = result.shape[0];
  return {"weft:scatter",
          [update = find_update(combine, result.dtype), rows, count = request.inputs[1].shape[0],
           width = result.shape.num_elements() / rows,
           row_bytes = result.bytes() / rows](const KernelArguments& arguments) {
            if (arguments.results[0] != arguments.inputs[0])
              std::memcpy(arguments.results[0], arguments.inputs[0], rows * row_bytes);
            for (int64_t i = 0; i < count; ++i) {
              const int64_t row = arguments.input<int64_t>(1)[i];
              if (row < 0 || row >= rows)
                throw OutOfRange("index ", row, " is outside 0..", rows - 1);
              const Block::Operand to{arguments.result<char>() + row * row_bytes, 0, 1};
              const Block::Operand from{static_cast<char*>(arguments.inputs[2]) + i * row_bytes, 0,
                                        1};
              update({1, width, {to, from, to}});
            }
          }};
}

Op scatter(std::string_view name, std::optional<BinaryOp> combine,
           Gradients (*gradient)(const Backward&) = nullptr) {
  return {
      name,
      {3},
      [combine](const Types& inputs, const Attributes&) { return infer_scatter(inputs, combine); },
      gradient,
      [combine](KernelRequest& request) { return prepare_scatter(request, combine); }};
}

Gradients add_gradient(const Backward& node) {
  return {node.gradient(), std::nullopt, take(node.gradient(), node.inputs[1], 0)};
}

Gradients set_gradient(const Backward& node) {
  Gradients gradients = add_gradient(node);
  gradients[0] = emit("scatter_set", {node.gradient(), node.inputs[1], zeros_like(node.inputs[2])});
  return gradients;
}

}  // namespace

std::vector<Op> scatter_ops() {
  return {
      scatter("scatter_set", std::nullopt, set_gradient),
      scatter("scatter_add", BinaryOp::Add, add_gradient),
      scatter("scatter_multiply", BinaryOp::Multiply),
      scatter("scatter_min", BinaryOp::Min),
      scatter("scatter_max", BinaryOp::Max),
  };
}

}  // namespace weft::internal
