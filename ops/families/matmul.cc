// The matrix product, with an optional bias along its last axis. With "transpose_right" the right
// operand is stored as [..., columns, depth], which lets its gradient be written in that order too.
#include <algorithm>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/ops/select.h"

namespace weft {
namespace internal {
namespace {

bool is_transposed(const Attributes& attributes) {
  return attributes.integer("transpose_right") != 0;
}

Value product(const Values& inputs, bool transpose_right) {
  return emit("matmul", inputs, {{"transpose_right", int64_t{transpose_right}}});
}

Types infer_matmul(const Types& inputs, const Attributes& attributes) {
  const TensorType& left = inputs[0];
  const bool is_plain = (left.dtype == DType::F64 || left.dtype == DType::I64) &&
                        inputs[1].dtype == left.dtype && inputs.size() == 2;
  if (!is_plain) require_f32(inputs);
  TensorType right = inputs[1];
  require_rank(left, 2);
  require_rank(right, 2);
  if (is_transposed(attributes)) std::iter_swap(right.sizes.end() - 2, right.sizes.end() - 1);
  if (!unify(left[-1], right[-2])) {
    throw InvalidArgument(left, " has ", left[-1], " columns, but ", right, " has ", right[-2],
                          " rows");
  }
  if (inputs.size() > 2) require_vector(inputs[2], right[-1], "bias");
  Sizes sizes = broadcast_sizes({left.sizes.begin(), left.sizes.end() - 2},
                                {right.sizes.begin(), right.sizes.end() - 2});
  sizes.insert(sizes.end(), {left[-2], right[-1]});
  return {{left.dtype, sizes}};
}

Gradients matmul_gradient(const Backward& node) {
  const bool transposed = is_transposed(node.attributes);
  Value left = node.inputs[0];
  const Value right = node.inputs[1];
  Value g = node.gradient();
  // The weight's gradient comes first, so that the other may take the place of `left`.
  Gradients gradients(1);
  if (right.rank() == 2) {
    // One product over all rows, instead of one per example and a sum.
    left = reshape(left, to_size_list(as_matrix(shape_of(left))));
    g = reshape(g, to_size_list(as_matrix(shape_of(g))));
  }
  gradients.emplace_back(transposed ? matmul(swap_axes(g, -1, -2), left)
                                    : matmul(swap_axes(left, -1, -2), g));
  if (node.inputs.size() > 2) gradients.emplace_back(sum(g, axes_except(g, -1)));
  gradients[0] = product({node.gradient(), right}, !transposed);
  return gradients;
}

Kernel prepare_matmul(KernelRequest& request) {
  return select_matmul(request, is_transposed(*request.attributes));
}

Values decompose_empty_sum(const Values& inputs, const Attributes& attributes) {
  const Value start = inputs.size() > 2 ? inputs[2] : scalar_like(inputs[0], 0);
  const Types types = infer_matmul({inputs[0].type(), inputs[1].type()}, attributes);
  return {broadcast_to(start, to_size_list(types[0].shape()))};
}

}  // namespace

std::vector<Op> matmul_ops() {
  return {{
      .name = "matmul",
      .inputs = {2, 3},
      .infer = infer_matmul,
      .gradient = matmul_gradient,
      .prepare = prepare_matmul,
      .decompose = decompose_empty_sum,
      .takes_epilogue = fits_either_kernel,
      .channel_axes =
          [](const Types& inputs, const Attributes& attributes) {
            return inputs[1].rank() == 2 && inputs[1].dtype == DType::F32
                       ? std::optional(ChannelAxes{-1, is_transposed(attributes) ? 0 : 1})
                       : std::nullopt;
          },
  }};
}

}  // namespace internal

Value matmul(Value left, Value right) { return internal::product({left, right}, false); }

Value linear(Value x, Value weight, std::optional<Value> bias) {
  internal::require_rank(weight.type(), 2, 2);
  internal::Values inputs = {x, weight};
  if (bias) inputs.push_back(*bias);
  return internal::product(inputs, true);
}

}  // namespace weft
