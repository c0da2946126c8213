// oneDNN's matrix product in f32, as a step of a plan.
#include <algorithm>
#include <numeric>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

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
MemoryDesc arrange_factor(Layout& operand, const Shape& shape, bool transposed,
                          bool force_row_major) {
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

Kernel prepare_product(KernelRequest& request, bool transposed, bool force_row_major) {
  Layout& left = request.inputs[0];
  Layout& right = request.inputs[1];
  const bool is_flat = right.shape.rank() == 2;
  const Shape shape = is_flat ? as_matrix(request.results[0].shape) : request.results[0].shape;
  std::optional<Epilogue> epilogue = prepare_epilogue(request, -1, shape);
  if (!epilogue) return {};

  const Shape left_shape = is_flat ? as_matrix(left.shape) : with_rank(left.shape, shape.rank());
  const MemoryDesc source = arrange_factor(left, left_shape, false, force_row_major);
  MemoryDesc weights =
      arrange_factor(right, with_rank(right.shape, shape.rank()), transposed, force_row_major);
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
    if (!force_row_major) return prepare_product(request, transposed, true);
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

}  // namespace

Kernel onednn::prepare_matmul(KernelRequest& request, bool transposes_right) {
  return prepare_product(request, transposes_right, false);
}

}  // namespace weft::internal
