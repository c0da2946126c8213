#include "weft/graph/compiler/patterns.h"

#include <algorithm>
#include <ranges>

namespace weft::internal {

Value Made::on(Value first) const {
  Values changed = inputs;
  changed[0] = first;
  return first.builder().emit(*op, changed, attributes)[0];
}

std::optional<Made> made_by(Value value, std::string_view op) {
  const Node* node = value.builder().producer(value.id());
  if (node == nullptr || node->results[0] != value.id() || (!op.empty() && node->op->name != op))
    return std::nullopt;
  return Made{node->op, value.builder().values(node->inputs), node->attributes};
}

std::optional<double> number_of(Value value) {
  const Tensor* constant = constant_of(value);
  if (constant == nullptr || constant->num_elements() != 1 || !is_floating(constant->dtype()))
    return std::nullopt;
  return constant->item<double>();
}

bool is_all(Value value, double number) {
  const Tensor* constant = constant_of(value);
  if (constant == nullptr || constant->dtype() != DType::F32) return false;
  const Tensor dense = constant->contiguous();
  return std::ranges::all_of(dense.values<float>(), [&](float each) { return each == number; });
}

bool surely_equal(std::span<const Size> left, std::span<const Size> right) {
  return std::ranges::equal(left, right) && std::ranges::count(left, Size()) == 0;
}

bool end_alike(Value left, Value right, int count) {
  return left.rank() >= count && right.rank() >= count &&
         surely_equal(std::span(left.type().sizes).last(count),
                      std::span(right.type().sizes).last(count));
}

std::vector<int64_t> order_of(const Made& transpose) {
  std::vector<int64_t> order = transpose.attributes.integers("order");
  for (int64_t& axis : order) axis = normalize_axis(axis, transpose.inputs[0].rank());
  return order;
}

std::vector<int64_t> inverse_order(const std::vector<int64_t>& order) {
  std::vector<int64_t> inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

bool runs_along(Value operand, Value result, int64_t axis) {
  const int from_end = result.rank() - normalize_axis(axis, result.rank());
  if (operand.rank() < from_end || operand.rank() > result.rank()) return false;
  Sizes expected(operand.rank(), 1);
  expected[operand.rank() - from_end] = result.type()[axis];
  return operand.type().is_concrete() && operand.type().sizes == expected;
}

void Reads::add(Value value, int count) {
  if (value.id() >= std::ssize(counts_)) counts_.resize(value.id() + 1);
  counts_[value.id()] += count;
}

Viewed::Viewed(Value end, const Reads& reads) : base(end) {
  for (;;) {
    std::optional<Made> view = reads.only(base, "reshape");
    if (!view) view = reads.only(base, "transpose");
    if (!view) return;
    base = view->inputs[0];
    views.push_back(std::move(*view));
  }
}

Value Viewed::replay(Value other) const {
  for (const Made& view : views | std::views::reverse) other = view.on(other);
  return other;
}

std::optional<Scaled> as_scaled(Value value) {
  const Node* node = value.builder().producer(value.id());
  if (node == nullptr || node->inputs.size() != 2) return std::nullopt;
  const bool divides = node->op->name == "divide";
  if (!divides && node->op->name != "multiply") return std::nullopt;
  for (size_t side = 0; side < (divides ? 1 : 2); ++side) {
    const Value operand = value.builder().value(node->inputs[side]);
    const std::optional<double> number = number_of(value.builder().value(node->inputs[1 - side]));
    if (number && operand.rank() == value.rank())
      return Scaled{operand, divides ? 1 / *number : *number};
  }
  return std::nullopt;
}

}  // namespace weft::internal
