// Constant folding, and the removal of identities and of common and dead code.
#include <algorithm>
#include <map>
#include <memory_resource>
#include <ranges>
#include <unordered_map>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

// A few bytes of a file can describe a huge constant. Such is left to the plan, whose memory is
// checked. These limit the elements that folding adds, for one node and in one pass.
constexpr double kMostFoldedAtOnce = 1 << 22;
constexpr double kMostFoldedInAll = 1 << 25;

/// How many more elements the node gives than it reads.
double growth_of(const Node& node, const Function& source) {
  double growth = 0;
  const auto elements = [&](ValueId value) {
    const TensorType& type = source.type(value);
    return type.is_concrete() ? static_cast<double>(type.shape().num_elements()) : 0;
  };
  for (const ValueId result : node.results) growth += elements(result);
  for (auto input = node.inputs.begin(); input != node.inputs.end(); ++input) {
    if (std::find(node.inputs.begin(), input, *input) == input) growth -= elements(*input);
  }
  return std::max(growth, 0.0);
}

std::optional<Values> fold(FunctionBuilder& builder, const Node& node, const Values& inputs,
                           const Function& source, double& grown) {
  const auto is_concrete = [&](ValueId result) { return source.type(result).is_concrete(); };
  if (node.op->is_guard || inputs.empty() || !std::ranges::all_of(inputs, constant_of) ||
      !std::ranges::all_of(node.results, is_concrete)) {
    return std::nullopt;
  }
  if (node.op->expands && inputs[0].rank() > 1) return std::nullopt;
  const double growth = growth_of(node, source);
  // Sizes must fold, however much has.
  if (growth > kMostFoldedAtOnce || (growth > 1024 && grown > kMostFoldedInAll))
    return std::nullopt;
  grown += growth;
  std::vector<Tensor> tensors;
  for (const Value input : inputs) tensors.push_back(*constant_of(input));
  const std::optional<std::vector<Tensor>> results = evaluate(*node.op, tensors, node.attributes);
  if (!results) return std::nullopt;
  Values constants;
  for (const Tensor& result : *results) constants.push_back(builder.constant(result));
  return constants;
}

/// Reads named sizes from the function's inputs, once, instead of from one value after another.
/// Most nodes of an exported graph do the latter, and each plan would have to bind them all.
class SharedSizes {
 public:
  std::optional<Value> find(Value value) {
    const TensorType& type = value.type();
    if (type.dtype != DType::I64 || !type.contents || constant_of(value) != nullptr)
      return std::nullopt;
    FunctionBuilder& builder = value.builder();
    if (!std::exchange(has_read_inputs_, true)) read_inputs(builder);
    SizeList sizes;
    std::vector<std::pair<ValueId, int64_t>> key;
    for (const Size& size : *type.contents) {
      const auto named = named_.find(size.name());
      if (!size.is_number() && named == named_.end()) return std::nullopt;
      sizes.push_back(size.is_number() ? ValueOrNumber(size.number()) : named->second);
      key.emplace_back(size.is_number() ? -1 : named->second.id(),
                       size.is_number() ? size.number() : 0);
    }
    if (type.rank() == 0) return materialize(sizes[0], builder, DType::I64);
    auto known = lists_.find(key);
    if (known == lists_.end()) known = lists_.emplace(key, pack_sizes(builder, sizes)).first;
    return known->second;
  }

 private:
  void read_inputs(FunctionBuilder& builder) {
    for (const Port& port : builder.function().inputs) {
      const Value input = builder.value(port.value);
      for (int axis = 0; axis < input.rank(); ++axis) {
        const std::string& name = input.type()[axis].name();
        if (!name.empty() && !named_.contains(name)) named_.emplace(name, size_of(input, axis));
      }
    }
  }

  bool has_read_inputs_ = false;
  std::map<std::string, Value> named_;
  std::map<std::vector<std::pair<ValueId, int64_t>>, Value> lists_;
};

class Simplifier {
 public:
  Simplifier(const Function& source, const CompileOptions& options)
      : source_(source), options_(options) {}

  Values emit(FunctionBuilder& builder, const Node& node, const Values& inputs) {
    if (!options_.merge_common_code || inputs.empty()) return emit_anew(builder, node, inputs);
    size_t hash = std::hash<const Op*>()(node.op);
    for (const Value input : inputs) hash = hash * 1000003 + input.id();
    for (auto [known, end] = emitted_.equal_range(hash); known != end; ++known) {
      const Emitted& earlier = known->second;
      if (earlier.node->op == node.op &&
          std::ranges::equal(earlier.inputs, inputs, {}, {}, &Value::id) &&
          earlier.node->attributes == node.attributes)
        return {earlier.results.begin(), earlier.results.end()};
    }
    Values results = emit_anew(builder, node, inputs);
    Emitted emitted{
        &node, std::pmr::vector<ValueId>(&memory_), {results.begin(), results.end(), &memory_}};
    emitted.inputs.reserve(inputs.size());
    for (const Value input : inputs) emitted.inputs.push_back(input.id());
    emitted_.emplace(hash, std::move(emitted));
    return results;
  }

 private:
  struct Emitted {
    const Node* node;
    std::pmr::vector<ValueId> inputs;
    std::pmr::vector<Value> results;
  };

  Values emit_anew(FunctionBuilder& builder, const Node& node, const Values& inputs) {
    if (options_.fold_constants) {
      if (std::optional<Values> constants = fold(builder, node, inputs, source_, grown_))
        return std::move(*constants);
    }
    Values results = builder.emit(*node.op, inputs, node.attributes);
    if (options_.remove_identities && results.size() == 1) {
      while (const std::optional<Value> simpler = remove_identity(results[0]))
        results[0] = *simpler;
      results[0] = sizes_.find(results[0]).value_or(results[0]);
    }
    return results;
  }

  const Function& source_;
  const CompileOptions& options_;
  SharedSizes sizes_;
  double grown_ = 0;
  /// Freed in one piece, since many small holes would scatter the next passes over the heap.
  std::pmr::monotonic_buffer_resource memory_;
  /// What has been emitted, to answer an equal node with the same results.
  std::pmr::unordered_multimap<size_t, Emitted> emitted_{&memory_};
};

}  // namespace

std::vector<int> count_reads(const Function& function) {
  std::vector<int> reads = count_uses(function);
  for (const Node& node : function.nodes) {
    if (node.op->reads_type_only) --reads[node.inputs[0]];
  }
  return reads;
}

Function prune(Function function) {
  std::vector<bool> needed(function.values.size());
  for (const Port& output : function.outputs) needed[output.value] = true;
  for (Node& node : function.nodes | std::views::reverse) {
    if (node.op->is_guard ||
        std::ranges::any_of(node.results, [&](ValueId result) { return needed[result]; })) {
      for (const ValueId input : node.inputs) needed[input] = true;
    } else {
      node.op = nullptr;
    }
  }
  std::erase_if(function.nodes, [](const Node& node) { return node.op == nullptr; });
  for (size_t value = 0; value < needed.size(); ++value) {
    if (!needed[value]) function.values[value].constant.reset();
  }
  return function;
}

Function bind_and_fold(const Function& function, const InputRewrite& inputs) {
  double grown = 0;
  const auto emit = [&](FunctionBuilder& builder, const Node& node, const Values& operands) {
    Values results = builder.emit(*node.op, operands, node.attributes);
    const Node* const made = results.empty() ? nullptr : builder.producer(results[0].id());
    // To keep the rows of a table for each plan costs more than to copy them at each call.
    if (made == nullptr || made->op != node.op ||
        (node.op->name == "take" && is_floating(results[0].dtype())))
      return results;
    return fold(builder, *made, operands, builder.function(), grown).value_or(results);
  };
  return rewrite(function, emit, inputs);
}

Function remove_dead_code(const Function& function) { return rewrite(prune(function), {}); }

Function without_guards(Function function) {
  std::erase_if(function.nodes, [](const Node& node) { return node.op->is_guard; });
  return function;
}

Function simplify(Function function, const CompileOptions& options) {
  const Function live = prune(std::move(function));
  Simplifier simplifier(live, options);
  return prune(rewrite(live, std::bind_front(&Simplifier::emit, &simplifier)));
}

}  // namespace weft::internal
