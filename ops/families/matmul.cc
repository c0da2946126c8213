// The matrix product, with an optional bias along its last axis. With "transpose_right" the right
// operand is stored as [..., columns, depth], which lets its gradient be written in that order too.
#include <algorithm>
#include <numeric>

#include "weft/ops/cpu/loops/plain_product.h"
#include "weft/ops/onednn/glue.h"
#include "weft/ops/cpu/product.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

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

Shape as_matrix(const Shape& shape) { return {shape.with_size(-1, 1).num_elements(), shape[-1]}; }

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

Shape with_rank(const Shape& shape, int rank) {
  AxisVector sizes = shape.sizes();
  while (std::ssize(sizes) < rank) sizes.insert(0, 1);
  return Shape(sizes);
}

/// Whether oneDNN's fast kernels can read these matrices where they lie.
bool is_readable(const Layout& layout) {
  const int last = layout.shape.rank() - 1;
  return !layout.is_broadcast() && (layout.strides[last] == 1 || layout.strides[last - 1] == 1);
}

/// Describes an operand under `shape`, first asking for it in row-major order if it must.
MemoryDesc arrange(Layout& operand, const Shape& shape, bool transposed, bool force_row_major) {
  if (force_row_major || !operand.reshaped(shape) || !is_readable(*operand.reshaped(shape))) {
    operand = operand.as_row_major();
  }
  MemoryDesc desc = desc_of(*operand.reshaped(shape));
  if (!transposed) return desc;
  std::vector<int> order(shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::iter_swap(order.end() - 2, order.end() - 1);
  return desc.permute_axes(order);
}

Kernel prepare_product(KernelRequest& request, bool force_row_major) {
  const bool transposed = is_transposed(*request.attributes);
  Layout& left = request.inputs[0];
  Layout& right = request.inputs[1];
  const bool is_flat = right.shape.rank() == 2;
  const Shape shape = is_flat ? as_matrix(request.results[0].shape) : request.results[0].shape;
  std::optional<Epilogue> epilogue = prepare_epilogue(request, -1, shape);
  if (!epilogue) return {};

  const Shape left_shape = is_flat ? as_matrix(left.shape) : with_rank(left.shape, shape.rank());
  const MemoryDesc source = arrange(left, left_shape, false, force_row_major);
  MemoryDesc weights =
      arrange(right, with_rank(right.shape, shape.rank()), transposed, force_row_major);
  const bool packs = is_flat && request.constants[1] != nullptr;
  if (packs) weights = any_desc(weights.get_dims());
  const MemoryDesc result = desc_of(Layout::row_major(DType::F32, shape));
  std::vector<Binding> bindings = epilogue->bindings;
  MemoryDesc bias;
  if (request.own_inputs() > 2) {
    request.inputs[2] = request.inputs[2].as_row_major();
    bias = desc_of(Layout::row_major(DType::F32, with_rank({shape[-1]}, shape.rank())));
    bindings.push_back(Binding::input(DNNL_ARG_BIAS, 2, bias));
  }

  const dnnl::matmul::primitive_desc descriptor(engine(), source, weights, bias, result,
                                                epilogue->attributes, true);
  if (is_missing_or_slow(descriptor)) {
    if (!force_row_major) return prepare_product(request, true);
    if (!request.epilogue.empty()) return {};
  }
  if (packs && descriptor) {
    weights = descriptor.weights_desc();
    right = layout_of(transposed ? weights.permute_axes({1, 0}) : weights, right.shape);
  }
  bindings.push_back(Binding::input(DNNL_ARG_SRC, 0, source));
  bindings.push_back(Binding::input(DNNL_ARG_WEIGHTS, 1, weights));
  bindings.push_back(Binding::result(DNNL_ARG_DST, 0, result));
  return make_kernel(request, descriptor, std::move(bindings));
}

Kernel prepare_plain(KernelRequest& request) {
  if (!request.epilogue.empty()) return {};
  request.require_row_major();
  Layout& right = request.inputs[1];
  PlainProduct product{right.dtype, request.inputs[0].shape, right.shape, request.results[0].shape};
  if (is_transposed(*request.attributes)) {
    product.right = right.shape.with_size(-1, right.shape[-2]).with_size(-2, right.shape[-1]);
    right = right.with_innermost(-2);
  }
  return {"weft:matmul", [product](const KernelArguments& arguments) {
            product.run(arguments.inputs[0], arguments.inputs[1], arguments.results[0]);
          }};
}

Kernel prepare_matmul(KernelRequest& request) {
  // oneDNN would leave the result of an empty sum unwritten.
  if (request.inputs[0].shape[-1] == 0) return {};
  if (request.inputs[0].dtype != DType::F32) return prepare_plain(request);
  return request.allows_own_products
             ? prepare_own_matmul(request, is_transposed(*request.attributes))
             : prepare_product(request, false);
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
      .takes_epilogue = fits_post_ops,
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
