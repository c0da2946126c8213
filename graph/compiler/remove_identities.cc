// Rules that `simplify` applies to each value: ops that change nothing, and views that cancel.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

using Result = std::optional<Value>;

bool keeps_sizes(Value value, const Made& node) {
  return surely_equal(node.inputs[0].type().sizes, value.type().sizes);
}

Result without_neutral(Value value, const Made& node, double neutral, bool commutes) {
  for (size_t side = 0; side < (commutes ? 2 : 1); ++side) {
    const Value kept = node.inputs[side];
    const std::optional<double> number = number_of(node.inputs[1 - side]);
    if (number != neutral || kept.rank() != value.rank()) continue;
    // The other zero turns -0 into +0, but a sum of products never is -0.
    const bool is_sum = made_by(kept, "matmul") || made_by(kept, "convolution");
    if (std::signbit(*number) == std::signbit(neutral) || is_sum) return kept;
  }
  return std::nullopt;
}

Result shorten_transpose(const Made& node) {
  std::vector<int64_t> order = order_of(node);
  if (std::ranges::is_sorted(order)) return node.inputs[0];
  const std::optional<Made> inner = made_by(node.inputs[0], "transpose");
  if (!inner) return std::nullopt;
  const std::vector<int64_t> first = order_of(*inner);
  for (int64_t& axis : order) axis = first[axis];
  return transpose(inner->inputs[0], order);
}

bool swaps_last_axes(const Made& transpose) {
  std::vector<int64_t> order = order_of(transpose);
  if (order.size() < 2) return false;
  std::iter_swap(order.end() - 2, order.end() - 1);
  return std::ranges::is_sorted(order);
}

/// If `value` only splits the axes of `moved`, a transpose of a reshape of `x`, splits them before
/// the transpose. Merging axes in order to split them again would force a copy.
Result split_first(Value value, Value moved, const std::vector<int64_t>& order, Value x) {
  if (!value.type().is_concrete() || !moved.type().is_concrete()) return std::nullopt;
  const Shape shape = shape_of(value);
  if (shape.num_elements() == 0) return std::nullopt;
  // By axis before the transpose, the axes of `value` that it becomes.
  std::vector<std::vector<int>> parts(order.size());
  int next = 0;
  for (int axis = 0; axis < moved.rank(); ++axis) {
    int64_t size = 1;
    while (size < moved.fixed_size(axis) || (next < shape.rank() && shape[next] == 1)) {
      size *= shape[next];
      parts[order[axis]].push_back(next++);
    }
    if (size != moved.fixed_size(axis)) return std::nullopt;
  }
  if (next != shape.rank()) return std::nullopt;
  SizeList sizes;
  std::vector<int64_t> places(shape.rank());
  for (const int axis : parts | std::views::join) {
    places[axis] = std::ssize(sizes);
    sizes.emplace_back(shape[axis]);
  }
  return transpose(reshape(x, sizes), places);
}

Result shorten_reshape(Value value, const Made& node) {
  if (keeps_sizes(value, node)) return node.inputs[0];
  const auto may_be_zero = [](const Size& size) { return size == 0 || size == Size(); };
  if (is_set(node.attributes, "zero_copies") &&
      std::ranges::any_of(unpack_sizes(node.inputs[1].type()), may_be_zero)) {
    return std::nullopt;  // Its meaning depends on the sizes of its input.
  }
  if (const std::optional<Made> inner = made_by(node.inputs[0], "reshape"))
    return node.on(inner->inputs[0]);

  const std::optional<Made> move = made_by(node.inputs[0], "transpose");
  const std::optional<Made> merge = move ? made_by(move->inputs[0], "reshape") : std::nullopt;
  if (!merge) return std::nullopt;
  const Value x = merge->inputs[0];
  // PyTorch transposes a stack of matrices by flattening the stack, which would force a copy.
  if (swaps_last_axes(*move) && end_alike(x, move->inputs[0], 2))
    return node.on(swap_axes(x, -1, -2));
  return split_first(value, node.inputs[0], order_of(*move), x);
}

/// One fixed position can be viewed where it lies.
Result take_as_view(const Made& node) {
  const Value x = node.inputs[0];
  const Tensor* index = constant_of(node.inputs[1]);
  if (index == nullptr || index->rank() != 0 || !x.type().is_concrete()) return std::nullopt;
  const int axis = axis_attribute(node.attributes, x.rank());
  auto position = index->item<int64_t>();
  if (position < 0 && is_set(node.attributes, "wraps")) position += x.fixed_size(axis);
  if (position < 0 || position >= x.fixed_size(axis)) return std::nullopt;
  if (x.fixed_size(axis) == 1) return squeeze(x, axis);
  if (x.type().contents) return std::nullopt;
  return squeeze(slice(x, axis, position, position + 1), axis);
}

/// A bias of zeros is what a mask that hides nothing folds to.
Result shorten_attention(Value value, const Made& node) {
  if (node.inputs.size() < 4 || !keeps_sizes(value, node) || !is_all(node.inputs[3], 0))
    return std::nullopt;
  return value.builder().emit(*node.op, std::span(node.inputs).first(3), node.attributes)[0];
}

struct IdentityRule {
  std::string_view op;
  Result (*apply)(Value value, const Made& node);
};

Result if_same_sizes(Value value, const Made& node) {
  return keeps_sizes(value, node) ? Result(node.inputs[0]) : std::nullopt;
}

constexpr auto kRules = std::to_array<IdentityRule>({
    {"add", [](Value value, const Made& node) { return without_neutral(value, node, -0.0, true); }},
    {"subtract",
     [](Value value, const Made& node) { return without_neutral(value, node, 0, false); }},
    {"multiply",
     [](Value value, const Made& node) { return without_neutral(value, node, 1, true); }},
    {"divide",
     [](Value value, const Made& node) { return without_neutral(value, node, 1, false); }},
    {"transpose", [](Value, const Made& node) { return shorten_transpose(node); }},
    {"reshape", shorten_reshape},
    {"broadcast", if_same_sizes},
    {"slice", if_same_sizes},
    {"pad", if_same_sizes},
    {"expect_sizes",
     [](Value, const Made& node) {
       return surely_equal(node.inputs[0].type().sizes, unpack_sizes(node.inputs[1].type()))
                  ? Result(node.inputs[0])
                  : std::nullopt;
     }},
    {"take", [](Value, const Made& node) { return take_as_view(node); }},
    {"attention", shorten_attention},
});

}  // namespace

std::optional<Value> remove_identity(Value value) {
  const Node* node = value.builder().producer(value.id());
  if (node == nullptr) return std::nullopt;
  const auto* rule = std::ranges::find(kRules, node->op->name, &IdentityRule::op);
  return rule == kRules.end() ? std::nullopt : rule->apply(value, *made_by(value));
}

}  // namespace weft::internal
