// x A, x B and x C become slices of x [A B C]: one product reads x once, and has more work to share
// among threads.
#include <algorithm>
#include <map>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/quantized_patterns.h"
#include "weft/graph/runtime/constants.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/ir/steps.h"

namespace weft::internal {
namespace {

class ProjectionMerger {
 public:
  ProjectionMerger(const Function& function, ConstantCache& cache)
      : function_(function), cache_(cache) {
    const std::vector<int> reads = count_reads(function);
    std::vector<bool> has_epilogue(function.values.size());
    for (const Node& node : function.nodes) {
      if (node.op->name == "deferred")
        deferred_.emplace(node.results[0], node.attributes.get<FunctionPointer>("body"));
      if (!node.op->post_op && node.op->name != "quantize") continue;
      for (const ValueId input : node.inputs) has_epilogue[input] = true;
    }
    for (const Node& node : function.nodes) {
      // A slice could not take an epilogue, and a weight read elsewhere would be held twice.
      if (is_projection(node) && !has_epilogue[node.results[0]] && reads[node.inputs[1]] == 1)
        groups_[key_of(node)].push_back(&node);
    }
    std::erase_if(groups_, [](const auto& group) { return group.second.size() < 2; });
  }

  Function run() {
    if (groups_.empty()) return function_;
    return rewrite(function_, [&](FunctionBuilder& builder, const Node& node, const Values& in) {
      if (is_projection(node)) {
        const auto group = groups_.find(key_of(node));
        if (group != groups_.end() && group->second.front() == &node) merge(group->second, in);
      }
      const auto slice = slices_.find(&node);
      return slice != slices_.end() ? Values{slice->second}
                                    : builder.emit(*node.op, in, node.attributes);
    });
  }

 private:
  /// Whether the products have this input in common. The others have a part for each column.
  bool is_common(const Node& node, size_t input) const {
    return input == kInput || function_.type(node.inputs[input]).rank() == 0;
  }

  std::string key_of(const Node& node) const {
    std::string key =
        join_text(node.op->name, node.attributes, function_.type(node.inputs[kWeight]).dtype);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (is_common(node, i)) key += join_text(' ', i, ':', node.inputs[i]);
    }
    return key;
  }

  const Tensor* constant(ValueId value) const { return function_.values[value].constant.get(); }

  bool is_projection(const Node& node) const {
    if (!is_matrix_product(*node.op)) return false;
    const ValueId weight = node.inputs[kWeight];
    for (size_t i = kBias; i < node.inputs.size(); ++i) {
      if (!is_common(node, i) && constant(node.inputs[i]) == nullptr) return false;
    }
    return function_.type(weight).rank() == 2 &&
           function_.type(node.results[0]).dtype == DType::F32 &&
           (constant(weight) || deferred_.contains(weight));
  }

  int64_t columns_of(const Node& node) const {
    return function_.type(node.results[0])[-1].number();
  }

  void merge(const std::vector<const Node*>& group, Values inputs) {
    FunctionBuilder& builder = inputs[kInput].builder();
    const Node& first = *group.front();
    const auto join = [&](FunctionBuilder& body) {
      Values parts;
      for (const Node* node : group) {
        const ValueId part = node->inputs[kWeight];
        parts.push_back(constant(part) ? body.constant(*constant(part))
                                       : body.call(*deferred_.at(part), {})[0]);
      }
      return concatenate(parts, is_set(first.attributes, "transpose_right") ? 0 : 1);
    };
    // The cache would keep f32 weights alive, which the model is to hold only in their packed form.
    inputs[kWeight] =
        first.op->name == "matmul" ? defer(builder, join) : cache_.defer_once(builder, join);
    const auto count = [](const Node* node) { return node->inputs.size(); };
    inputs.resize(count(std::ranges::max(group, {}, count)), inputs[kInput]);
    for (size_t i = kBias; i < inputs.size(); ++i) {
      if (i < first.inputs.size() && is_common(first, i)) continue;
      Values parts;
      for (const Node* node : group) {
        parts.push_back(builder.constant(i < node->inputs.size()
                                             ? *constant(node->inputs[i])
                                             : Tensor::zeros(DType::F32, {columns_of(*node)})));
      }
      inputs[i] = concatenate(parts, 0);
    }
    const Value all = builder.emit(*first.op, inputs, first.attributes)[0];
    for (int64_t end = 0; const Node* node : group) {
      const int64_t begin = std::exchange(end, end + columns_of(*node));
      slices_.emplace(node, slice(all, -1, begin, end));
    }
  }

  const Function& function_;
  ConstantCache& cache_;
  std::map<ValueId, FunctionPointer> deferred_;
  std::map<std::string, std::vector<const Node*>> groups_;
  std::map<const Node*, Value> slices_;
};

}  // namespace

Function merge_projections(const Function& function, ConstantCache& cache) {
  return ProjectionMerger(function, cache).run();
}

}  // namespace weft::internal
