// ops/families/cache.cc describes the ops that this makes.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

std::span<const Size> heads_of(const TensorType& type) {
  return std::span(type.sizes).first(std::max(type.rank() - 2, 0));
}

/// Whether there are sure to be as many matrices in both.
bool have_same_heads(const TensorType& left, const TensorType& right) {
  const auto product = [](const TensorType& type) {
    std::pair<int64_t, std::multiset<std::string>> factors = {1, {}};
    for (const Size& size : heads_of(type)) {
      if (size.is_number()) factors.first *= size.number();
      if (!size.is_number()) factors.second.insert(size.name());
    }
    return factors;
  };
  return product(left) == product(right) && !product(left).second.contains("");
}

/// Whether broadcasting one to the other puts the copies of each matrix next to each other.
bool repeats_in_runs(const TensorType& from, const TensorType& to) {
  bool has_repeated = false;
  for (int back = to.rank(); back > 2; --back) {
    const Size before = back <= from.rank() ? from[-back] : 1;
    if (before == Size() || (before != 1 && (has_repeated || before != to[-back]))) return false;
    has_repeated |= before != to[-back];
  }
  return true;
}

class CacheFinder {
 public:
  explicit CacheFinder(const Function& function)
      : function_(function), reads_(count_reads(function)), makers_(function.values.size()) {
    for (const Node& node : function.nodes) {
      for (const ValueId result : node.results) makers_[result] = &node;
    }
  }

  /// The values from an operand of `attention` back to the concatenation of a past with one row.
  std::optional<std::vector<ValueId>> trace(const Node& attention, size_t operand) const {
    std::vector<ValueId> chain = {attention.inputs[operand]};
    if (!repeats_in_runs(type(chain[0]), type(attention.results[0]))) return std::nullopt;
    while (const Node* const node = makers_[chain.back()]) {
      if (node->op->name == "concatenate")
        return appends_row(*node) ? std::optional(chain) : std::nullopt;
      if (reads_[chain.back()] != 1 || !keeps_matrices(*node)) break;
      chain.push_back(node->inputs[0]);
    }
    return std::nullopt;
  }

  bool has_one_query(const Node& node) const {
    return node.op->name == "attention" && type(node.inputs[0])[-2] == 1 &&
           surely_equal(heads_of(type(node.inputs[0])), heads_of(type(node.results[0])));
  }

 private:
  const TensorType& type(ValueId value) const { return function_.type(value); }

  bool keeps_matrices(const Node& node) const {
    if (node.op->name != "reshape" && node.op->name != "broadcast") return false;
    const TensorType& from = type(node.inputs[0]);
    const TensorType& to = type(node.results[0]);
    return from.rank() > 2 && to.rank() > 2 && from[-1].is_number() && from[-1] == to[-1] &&
           (node.op->name == "reshape" ? have_same_heads(from, to) : repeats_in_runs(from, to));
  }

  bool appends_row(const Node& node) const {
    const TensorType& past = type(node.inputs[0]);
    return node.inputs.size() == 2 &&
           axis_attribute(node.attributes, past.rank()) == past.rank() - 2 && past[-2].is_name() &&
           type(node.inputs[1])[-2] == 1 && reads_[node.results[0]] == 2 &&
           std::ranges::count(function_.inputs, node.inputs[0], &Port::value) == 1 &&
           std::ranges::count(function_.outputs, node.results[0], &Port::value) == 1;
  }

  const Function& function_;
  std::vector<int> reads_;
  std::vector<const Node*> makers_;
};

struct Cache {
  Value row;
  Value grown;
  Value length;
};

Values attend_to_caches(const Values& inputs, const Cache& keys, const Cache& values,
                        const Attributes& attributes) {
  Values operands = {inputs[0], keys.row, values.row, emit("handle", {keys.grown}),
                     emit("handle", {values.grown})};
  if (inputs.size() > 3)
    operands.push_back(emit("handle", {broadcast_to(inputs[3], {keys.length})}));
  return emit_all("cached_attention", operands, attributes);
}

}  // namespace

Function name_cache_lengths(Function function) {
  bool has_named = false;
  for (Node& node : function.nodes) {
    if (node.op->name != "concatenate" || node.inputs.size() != 2 ||
        std::ranges::count(function.inputs, node.inputs[0], &Port::value) == 0)
      continue;
    const int64_t axis = node.attributes.integer("axis");
    const Size& past = function.type(node.inputs[0])[axis];
    const Size& added = function.type(node.inputs[1])[axis];
    if (!past.is_name() || added == Size()) continue;
    node.attributes.set("length", join_text('(', past, " + ", added, ')'));
    has_named = true;
  }
  return has_named ? rewrite(function, {}) : std::move(function);
}

Function grow_caches(Function function, const CompileOptions& options) {
  const CacheFinder finder(function);
  // For each value of a chain, the concatenation that it starts from.
  std::unordered_map<ValueId, ValueId> presents;
  for (const Node& node : function.nodes) {
    if (!finder.has_one_query(node)) continue;
    const auto keys = finder.trace(node, 1);
    const auto values = finder.trace(node, 2);
    if (!keys || !values) continue;
    for (const std::vector<ValueId>& chain : {*keys, *values}) {
      for (const ValueId value : chain) presents[value] = chain.back();
    }
  }
  if (presents.empty()) return function;

  std::unordered_map<ValueId, Cache> caches;
  const auto cache_of = [&](ValueId value) { return caches.at(presents.at(value)); };
  const auto replace = [&](FunctionBuilder& builder, const Node& node,
                           const Values& inputs) -> Values {
    const std::string_view op = node.op->name;
    if (op == "concatenate" && presents.contains(node.results[0])) {
      const Cache cache{inputs[1], emit("grow", {inputs[0]}), size_of(inputs[0], -2) + 1};
      return {caches.emplace(node.results[0], cache).first->second.grown};
    }
    if (op == "size" && presents.contains(node.inputs[0]) &&
        axis_attribute(node.attributes, inputs[0].rank()) == inputs[0].rank() - 2)
      return {cache_of(node.inputs[0]).length};
    if (op == "attention" && presents.contains(node.inputs[1]))
      return attend_to_caches(inputs, cache_of(node.inputs[1]), cache_of(node.inputs[2]),
                              node.attributes);
    return builder.emit(*node.op, inputs, node.attributes);
  };
  function = simplify(rewrite(function, replace), options);
  dump(options, "grow_caches", function);
  return function;
}

}  // namespace weft::internal
