#include "weft/graph/logits.h"

#include <algorithm>
#include <array>

#include "weft/ops/activation.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

constexpr auto kMovers =
    std::to_array<std::string_view>({"broadcast", "concatenate", "expect_sizes", "flip", "reshape",
                                     "slice", "split", "take", "take_along", "transpose", "where"});

/// `is_output` says that nothing has moved `value` since.
std::optional<Value> search(Value value, std::string_view squash, bool is_output) {
  FunctionBuilder& builder = value.builder();
  const auto found = std::ranges::find_if(builder.function().nodes, [&](const Node& node) {
    return std::ranges::count(node.results, value.id()) > 0;
  });
  if (found == builder.function().nodes.end()) return std::nullopt;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): emitting moves the nodes.
  const Node node = *found;
  Values inputs = builder.values(node.inputs);

  if (node.op->name == squash) {
    if (squash == "sigmoid") return inputs[0];
    const int axis = axis_attribute(node.attributes, value.rank());
    return is_output && axis == feature_axis(value) ? inputs[0] : log_softmax(inputs[0], axis);
  }
  if (std::ranges::count(kMovers, node.op->name) == 0) return std::nullopt;
  bool has_logits = false;
  for (Value& input : inputs) {
    if (!is_floating(input.dtype()) || constant_of(input) != nullptr) continue;
    const std::optional<Value> logits = search(input, squash, false);
    if (!logits) return std::nullopt;
    input = *logits;
    has_logits = true;
  }
  if (!has_logits) return std::nullopt;
  return builder.emit(
      *node.op, inputs,
      node.attributes)[std::ranges::find(node.results, value.id()) - node.results.begin()];
}

}  // namespace

std::optional<Value> logits_behind(Value output, std::string_view squash) {
  return search(output, squash, true);
}

}  // namespace weft::internal
