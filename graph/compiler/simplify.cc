// Constant folding, and the removal of common and dead code.
#include <algorithm>
#include <map>
#include <ranges>

#include "weft/graph/compiler/internal/passes.h"
#include "weft/ops/internal/evaluate.h"

namespace weft::internal {
namespace {

std::optional<Values> fold(FunctionBuilder& builder, const Node& node, const Values& inputs,
                           const Function& source) {
  const auto is_concrete = [&](ValueId result) { return source.type(result).is_concrete(); };
  if (node.op->is_guard || !std::ranges::all_of(inputs, constant_of) ||
      !std::ranges::all_of(node.results, is_concrete)) {
    return std::nullopt;
  }
  std::vector<Tensor> tensors;
  for (const Value input : inputs) tensors.push_back(*constant_of(input));
  const std::optional<std::vector<Tensor>> results = evaluate(*node.op, tensors, node.attributes);
  if (!results) return std::nullopt;
  Values constants;
  for (const Tensor& result : *results) constants.push_back(builder.constant(result));
  return constants;
}

/// Remembers what has been emitted, to answer an equal node with the same results.
class CommonCode {
 public:
  Values emit(FunctionBuilder& builder, const Node& node, const Values& inputs) {
    std::vector<ValueId> ids;
    for (const Value input : inputs) ids.push_back(input.id());
    std::vector<Emitted>& similar = emitted_[{node.op->name, std::move(ids)}];
    for (const Emitted& earlier : similar) {
      if (*earlier.attributes == node.attributes) return earlier.results;
    }
    similar.push_back({&node.attributes, builder.emit(*node.op, inputs, node.attributes)});
    return similar.back().results;
  }

 private:
  struct Emitted {
    const Attributes* attributes;
    Values results;
  };

  std::map<std::pair<std::string_view, std::vector<ValueId>>, std::vector<Emitted>> emitted_;
};

}  // namespace

Function remove_dead_code(const Function& function) {
  std::vector<bool> needed(function.values.size());
  const auto is_live = [&](const Node& node) {
    return node.op->is_guard ||
           std::ranges::any_of(node.results, [&](ValueId result) { return needed[result]; });
  };
  for (const Port& output : function.outputs) needed[output.value] = true;
  Function live{.values = function.values, .inputs = function.inputs, .outputs = function.outputs};
  for (const Node& node : function.nodes | std::views::reverse) {
    if (!is_live(node)) continue;
    for (const ValueId input : node.inputs) needed[input] = true;
    live.nodes.push_back(node);
  }
  std::ranges::reverse(live.nodes);
  return rewrite(live, {});  // This lets go of the constants that only dead nodes read.
}

Function simplify(const Function& function, const CompileOptions& options) {
  const Function live = remove_dead_code(function);
  CommonCode common;
  return remove_dead_code(
      rewrite(live, [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
        if (options.fold_constants) {
          if (std::optional<Values> constants = fold(builder, node, inputs, live))
            return *constants;
        }
        return options.merge_common_code ? common.emit(builder, node, inputs)
                                         : builder.emit(*node.op, inputs, node.attributes);
      }));
}

}  // namespace weft::internal
