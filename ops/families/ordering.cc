// Ops that go along the "axis" in order: running totals, and ranking.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Kernel prepare_cumulative(KernelRequest& request, BinaryOp kind) {
  request.require_row_major();
  request.in_place.push_back({.result = 0, .input = 0});
  const Layout& result = request.results[0];
  const int axis = axis_attribute(*request.attributes, result.shape.rank());
  const int64_t outer = result.shape.take(axis).num_elements();
  const int64_t length = result.shape[axis];
  const int64_t inner = result.shape.num_elements() / outer / length;
  return {"weft:cumulative",
          [=, combine = find_binary(kind, result.dtype),
           step_bytes = inner * element_bytes(result.dtype)](const KernelArguments& arguments) {
            std::memmove(arguments.results[0], arguments.inputs[0], outer * length * step_bytes);
            const auto step = [&](int64_t index) {
              return Block::Operand{arguments.result<char>() + index * step_bytes, length * inner,
                                    1};
            };
            for (int64_t i = 1; i < length; ++i)
              combine({outer, inner, {step(i), step(i - 1), step(i)}});
          }};
}

Op cumulative(std::string_view name, BinaryOp kind, Gradients (*gradient)(const Backward&)) {
  const auto infer = [](const Types& inputs, const Attributes& attributes) {
    axis_attribute(attributes, inputs[0].rank());
    if (inputs[0].dtype == DType::Bool) throw InvalidArgument("it is not defined on ", inputs[0]);
    return Types{like(inputs[0])};
  };
  return {name, {1}, infer, gradient, [kind](KernelRequest& request) {
            return prepare_cumulative(request, kind);
          }};
}

Gradients cumulative_sum_gradient(const Backward& node) {
  const int64_t axis = node.attributes.integer("axis");
  return {flip(emit("cumulative_sum", {flip(node.gradient(), axis)}, node.attributes), axis)};
}

/// Puts the positions of the first `count` elements at the start of `order`. NaN is the largest
/// number, and equal ones keep their order.
template <typename T>
void rank_row(const void* row, std::span<int64_t> order, int64_t count, bool largest) {
  const T* values = static_cast<const T*>(row);
  const auto is_less = [&](int64_t left, int64_t right) {
    return std::isnan(values[right]) ? !std::isnan(values[left]) : values[left] < values[right];
  };
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + count, order.end(),
                    [&](int64_t left, int64_t right) {
                      if (is_less(left, right)) return !largest;
                      return is_less(right, left) ? largest : left < right;
                    });
}

using RowRanker = decltype(&rank_row<float>);

RowRanker find_ranker(DType dtype) {
  if (dtype == DType::F32) return rank_row<float>;
  if (dtype == DType::F64) return rank_row<double>;
  if (dtype == DType::I64) return rank_row<int64_t>;
  if (dtype == DType::U64) return rank_row<uint64_t>;
  throw InvalidArgument("it is not defined on ", dtype);
}

/// Inputs: the tensor, and how many positions to give. "largest" says which end comes first.
Types infer_top_indices(const Types& inputs, const Attributes& attributes) {
  find_ranker(inputs[0].dtype);
  attributes.integer("largest");
  require_rank(inputs[1], 0, 0);
  TensorType result{DType::I64, inputs[0].sizes};
  Size& size = result.sizes[axis_attribute(attributes, result.rank())];
  const Size& count = unpack_sizes(inputs[1])[0];
  if (size.is_number() && count.is_number() && count.number() > size.number()) {
    throw InvalidArgument(count, " elements cannot be chosen from ", size);
  }
  size = count;
  return {result};
}

Kernel prepare_top_indices(KernelRequest& request) {
  const int64_t axis = request.attributes->integer("axis");
  const Layout& x = request.inputs[0] = request.inputs[0].with_innermost(axis);
  const Layout& result = request.results[0] = request.results[0].with_innermost(axis);
  const int64_t length = x.shape[axis];
  request.scratch_bytes = length * int64_t{sizeof(int64_t)};
  return {"weft:rank",
          [rank = find_ranker(x.dtype), length, count = result.shape[axis],
           rows = x.shape.num_elements() / length, row_bytes = length * element_bytes(x.dtype),
           largest = is_set(*request.attributes, "largest")](const KernelArguments& arguments) {
            const std::span<int64_t> order(static_cast<int64_t*>(arguments.scratch), length);
            for (int64_t row = 0; row < rows; ++row) {
              rank(arguments.input<char>(0) + row * row_bytes, order, count, largest);
              std::copy_n(order.begin(), count, arguments.result<int64_t>() + row * count);
            }
          }};
}

}  // namespace

std::vector<Op> ordering_ops() {
  return {
      cumulative("cumulative_sum", BinaryOp::Add, cumulative_sum_gradient),
      cumulative("cumulative_product", BinaryOp::Multiply, nullptr),
      {"top_indices", {2}, infer_top_indices, nullptr, prepare_top_indices},
  };
}

}  // namespace weft::internal
