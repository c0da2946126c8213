#include "weft/graph/adapters.h"

#include <algorithm>

#include "weft/graph/compiler/patterns.h"

namespace weft::internal {

bool has_adapter(const GraphData& graph, const GraphNode& node) {
  return graph.adapters.contains(node.name) ||
         std::ranges::any_of(
             node.weights, [&](const std::string& name) { return graph.adapters.contains(name); });
}

bool is_linear_layer(const Op& op, std::span<const Value> inputs) {
  return op.name == "matmul" && inputs.size() > 1 && inputs[1].rank() == 2 &&
         inputs[1].dtype() == DType::F32 && inputs[1].type().is_concrete();
}

std::optional<WeightView> weight_behind(Value value,
                                        const std::map<ValueId, std::string>& weights) {
  for (bool is_transposed = false; value.rank() == 2;) {
    if (const auto found = weights.find(value.id()); found != weights.end())
      return WeightView{found->second, is_transposed};
    const std::optional<Made> moved = made_by(value, "transpose");
    if (!moved) break;
    is_transposed = is_transposed != (order_of(*moved)[0] == 1);
    value = moved->inputs[0];
  }
  return std::nullopt;
}

}  // namespace weft::internal
