// Low-rank adapters: where a product x W^T has one, it becomes x W^T + factor * (x A^T) B^T.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "weft/graph/graph_data.h"
#include "weft/ops/ir/op.h"

namespace weft::internal {

/// The parameters A [rank, in] and B [out, rank].
inline std::string down_weight(const std::string& adapter) { return adapter + ".lora_A"; }
inline std::string up_weight(const std::string& adapter) { return adapter + ".lora_B"; }

bool has_adapter(const GraphData& graph, const GraphNode& node);

/// Whether it is a product whose right operand is one matrix of floats.
bool is_linear_layer(const Op& op, std::span<const Value> inputs);

struct WeightView {
  std::string name;
  bool is_transposed = false;
};

/// The weight that `value` is, perhaps transposed. `weights` names the values that stand for one.
std::optional<WeightView> weight_behind(Value value, const std::map<ValueId, std::string>& weights);

}  // namespace weft::internal
