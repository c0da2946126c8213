// Sums, products, means and extremes over axes. The ops keep the reduced axes, with size 1.
#include "weft/core/loops/reduction.h"

#include <algorithm>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

Types infer_reduction(const Types& inputs, const Attributes& attributes) {
  TensorType result = like(inputs[0]);
  if (result.dtype == DType::Bool) throw InvalidArgument("it is not defined on ", result);
  std::vector<bool> seen(result.rank());
  for (const int64_t given : attributes.integers("axes")) {
    const int axis = normalize_axis(given, result.rank());
    if (seen[axis]) throw InvalidArgument("axis ", axis, " is given twice");
    seen[axis] = true;
    result.sizes[axis] = 1;
  }
  return {result};
}

/// An integer type saturates an infinity to its own limit.
double neutral_element(ReduceOp kind) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (kind == ReduceOp::Min || kind == ReduceOp::Max)
    return kind == ReduceOp::Min ? kInfinity : -kInfinity;
  return kind == ReduceOp::Product ? 1 : 0;
}

/// The extreme of no elements is an error, unless the attribute "takes_empty" is set.
Op reduction(std::string_view name, ReduceOp kind, Gradients (*gradient)(const Backward&)) {
  const auto prepare = [kind](KernelRequest& request) -> Kernel {
    const Layout& source = request.inputs[0];
    Layout& result = request.results[0];
    if (source.bytes() == 0 && is_set(*request.attributes, "takes_empty")) return {};
    result = Layout::ordered(result.dtype, result.shape, source.order());
    const Reduction reduce(kind, source.dtype, source.shape, source.strides, result.shape,
                           result.strides);
    request.scratch_bytes = reduce.scratch_bytes();
    return {"weft:reduce", [reduce](const KernelArguments& arguments) {
              reduce.run(arguments.inputs[0], arguments.results[0], arguments.scratch);
            }};
  };
  const auto of_nothing = [kind](const Values& inputs, const Attributes& attributes) {
    const TensorType type = infer_reduction({inputs[0].type()}, attributes)[0];
    const Tensor start = Tensor::full(type.dtype, {}, neutral_element(kind));
    return Values{broadcast_to(constant(inputs[0], start), to_size_list(type.shape()))};
  };
  return {name, {1}, infer_reduction, gradient, prepare, of_nothing};
}

Gradients sum_gradient(const Backward& node) {
  return {broadcast_to(node.gradient(), sizes_of(node.inputs[0]))};
}

Gradients extreme_gradient(const Backward& node) {
  const Value x = node.inputs[0];
  const Value hits = cast(equal(x, node.results[0]), x.dtype());
  return {hits * (node.gradient() / emit("sum", {hits}, node.attributes))};
}

/// Each element gets the product of the others. Dividing by it would fail at zero.
Gradients product_gradient(const Backward& node) {
  const Value x = node.inputs[0];
  const Value is_zero = equal(x, 0);
  const Value own_zero = cast(is_zero, x.dtype());
  const Value others_are_nonzero = equal(emit("sum", {own_zero}, node.attributes), own_zero);
  const Value factors = where(is_zero, 1, x);
  const Value others = emit("product", {factors}, node.attributes) / factors;
  return {where(others_are_nonzero, others * node.gradient(), 0)};
}

Values decompose_mean(const Values& inputs, const Attributes& attributes) {
  int64_t count = 1;
  for (const int64_t axis : attributes.integers("axes")) count *= inputs[0].fixed_size(axis);
  return {emit("sum", inputs, attributes) / count};
}

Value reduce(std::string_view op, Value x, const Axes& given, bool keep_axes) {
  std::vector<int64_t> axes(given.values.begin(), given.values.end());
  if (axes.empty()) {
    for (int axis = 0; axis < x.rank(); ++axis) axes.push_back(axis);
  }
  for (int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  const Value reduced = emit(op, {x}, {{"axes", axes}});
  if (keep_axes) return reduced;
  SizeList kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.emplace_back(size_of(x, axis));
  }
  return reshape(reduced, kept);
}

}  // namespace

std::vector<Op> reduction_ops() {
  return {
      reduction("sum", ReduceOp::Sum, sum_gradient),
      reduction("product", ReduceOp::Product, product_gradient),
      reduction("max", ReduceOp::Max, extreme_gradient),
      reduction("min", ReduceOp::Min, extreme_gradient),
      {.name = "mean", .infer = infer_reduction, .decompose = decompose_mean},
  };
}

}  // namespace internal

Value sum(Value x, const Axes& axes, bool keep_axes) {
  return internal::reduce("sum", x, axes, keep_axes);
}

Value mean(Value x, const Axes& axes, bool keep_axes) {
  return internal::reduce("mean", x, axes, keep_axes);
}

Value max(Value x, const Axes& axes, bool keep_axes) {
  return internal::reduce("max", x, axes, keep_axes);
}

Value min(Value x, const Axes& axes, bool keep_axes) {
  return internal::reduce("min", x, axes, keep_axes);
}

}  // namespace weft
