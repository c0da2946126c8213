#include "weft/graph/compiler/internal/recompute.h"

#include <unordered_map>

#include "weft/graph/compiler/internal/passes.h"

namespace weft::internal {
namespace {

/// Smaller values are not worth another kernel.
constexpr int64_t kLeastElements = 1 << 17;

bool is_norm(const Node& node) {
  return node.op->name == "batch_norm" || node.op->name == "layer_norm";
}

bool is_activation(const Node& node) { return node.op->post_op && node.inputs.size() == 1; }

class Recomputation {
 public:
  Recomputation(Function function, ValueId first_backward)
      : function_(prune(std::move(function))),
        first_backward_(first_backward),
        is_kept_(function_.values.size()) {
    for (const Node& node : function_.nodes) {
      if (!is_backward(node)) continue;
      for (const ValueId input : node.inputs) is_kept_[input] = true;
    }
    for (const Node& node : function_.nodes) {
      if (!is_backward(node) && is_cheap(node)) recipes_.emplace(node.results[0], node);
    }
  }

  Function run() {
    for (Node& node : std::exchange(function_.nodes, {})) {
      if (is_backward(node)) {
        for (ValueId& input : node.inputs) input = fresh(input);
      }
      function_.nodes.push_back(std::move(node));
    }
    return std::move(function_);
  }

 private:
  bool is_backward(const Node& node) const {
    return !node.results.empty() && node.results[0] >= first_backward_;
  }

  /// A norm or an activation of a value that is kept, or an activation of such a norm.
  bool is_cheap(const Node& node) const {
    if (!is_norm(node) && !is_activation(node)) return false;
    if (function_.type(node.results[0]).shape().num_elements() < kLeastElements) return false;
    const auto earlier = recipes_.find(node.inputs[0]);
    if (earlier == recipes_.end()) return is_kept_[node.inputs[0]];
    return is_activation(node) && is_norm(earlier->second);
  }

  /// What the backward pass reads in place of `value`.
  ValueId fresh(ValueId value) {
    const auto recipe = recipes_.find(value);
    if (recipe == recipes_.end()) return value;
    if (const auto known = copies_.find(value); known != copies_.end()) return known->second;
    Node node = recipe->second;
    node.inputs[0] = fresh(node.inputs[0]);
    node.attributes.set("again", 1);  // So that it is not merged with the first as common code.
    for (ValueId& result : node.results) {
      function_.values.push_back({function_.type(result)});
      result = static_cast<ValueId>(function_.values.size() - 1);
    }
    function_.nodes.push_back(std::move(node));
    return copies_[value] = function_.nodes.back().results[0];
  }

  Function function_;
  ValueId first_backward_;
  /// By value: whether the backward pass reads it.
  std::vector<bool> is_kept_;
  std::unordered_map<ValueId, Node> recipes_;
  std::unordered_map<ValueId, ValueId> copies_;
};

}  // namespace

Function recompute(Function function, ValueId first_backward) {
  return Recomputation(std::move(function), first_backward).run();
}

}  // namespace weft::internal
