#include "weft/graph/compiler/recompute.h"

#include <unordered_map>

#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

/// Smaller values are not worth another kernel.
constexpr int64_t kLeastElements = 1 << 17;

/// The most ops between a recomputed value and kept ones: enough for a residual sum of two norms,
/// with activations. So in a chain of residual blocks, the result of every other one is kept.
constexpr int kMostOps = 5;

bool is_norm(const Node& node) {
  return node.op->name == "batch_norm" || node.op->name == "layer_norm" ||
         node.op->name == "rms_norm";
}

/// The inputs that are as large as the result, or none if the op costs more than a pass over them.
std::span<const ValueId> large_inputs(const Node& node) {
  if (is_norm(node)) return std::span(node.inputs).first(1);
  return node.op->post_op ? node.inputs : std::span<const ValueId>();
}

class Recomputation {
 public:
  Recomputation(Function function, ValueId first_backward)
      : function_(prune(std::move(function))),
        first_backward_(first_backward),
        is_kept_(function_.values.size()),
        is_weight_(function_.values.size()) {
    for (const Port& port : function_.inputs) is_weight_[port.value] = port.role == Role::Parameter;
    for (const Node& node : function_.nodes) {
      if (node.op->expands)
        is_weight_[node.results[0]] =
            is_weight_[node.inputs[0]] || function_.values[node.inputs[0]].constant;
    }
    for (const Node& node : function_.nodes) {
      if (!is_backward(node)) continue;
      for (const ValueId input : node.inputs) is_kept_[input] = true;
    }
    for (const Node& node : function_.nodes) {
      if (is_backward(node)) continue;
      if (const int ops = count_ops(node); ops <= kMostOps)
        recipes_.emplace(node.results[0], Recipe{node, ops});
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
  struct Recipe {
    Node node;
    int ops;
  };

  bool is_backward(const Node& node) const {
    return !node.results.empty() && node.results[0] >= first_backward_;
  }

  /// How many ops it takes to compute the node from values that are kept anyway, or too many.
  int count_ops(const Node& node) const {
    if (node.op->expands && is_weight_[node.results[0]]) return 0;
    const std::span<const ValueId> inputs = large_inputs(node);
    if (inputs.empty() || function_.type(node.results[0]).shape().num_elements() < kLeastElements)
      return kMostOps + 1;
    int ops = 1;
    for (const ValueId input : inputs) {
      const auto recipe = recipes_.find(input);
      ops += recipe != recipes_.end() ? recipe->second.ops : is_kept_[input] ? 0 : kMostOps;
    }
    return ops;
  }

  /// What the backward pass reads in place of `value`.
  ValueId fresh(ValueId value) {
    const auto recipe = recipes_.find(value);
    if (recipe == recipes_.end()) return value;
    if (const auto known = copies_.find(value); known != copies_.end()) return known->second;
    Node node = recipe->second.node;
    // A norm comes after the other term of a sum, so that it can take the sum as its epilogue.
    for (const bool norms : {false, true}) {
      for (ValueId& input : node.inputs) {
        const auto earlier = recipes_.find(input);
        if (earlier != recipes_.end() && is_norm(earlier->second.node) == norms)
          input = fresh(input);
      }
    }
    if (node.op->name == "batch_norm") {
      node.op = &find_op("batch_norm_again");
      node.inputs.insert(node.inputs.end(), node.results.begin() + 1, node.results.end());
      node.results.resize(1);
    }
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
  /// And whether it is a weight. One that was made larger is always made anew.
  std::vector<bool> is_weight_;
  std::unordered_map<ValueId, Recipe> recipes_;
  std::unordered_map<ValueId, ValueId> copies_;
};

}  // namespace

Function recompute(Function function, ValueId first_backward) {
  return Recomputation(std::move(function), first_backward).run();
}

}  // namespace weft::internal
