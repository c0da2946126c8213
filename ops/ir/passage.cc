#include "weft/ops/ir/passage.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "weft/ops/math.h"

namespace weft::internal {
namespace {

/// The multiplier is odd, so that the rounds of nested loops get distinct keys.
Value key_of_round(Value key, Value round) {
  return key * int64_t{0x2545F4914F6CDD1D} + cast(round, DType::U64);
}

}  // namespace

Passage Passage::record(FunctionBuilder& builder, const Types& parameters,
                        const std::function<Values(const Values&)>& fill) {
  Passage passage{&builder};
  const size_t first = builder.function().nodes.size();
  for (const TensorType& type : parameters) passage.parameters.push_back(builder.placeholder(type));
  passage.results = fill(passage.parameters);
  for (const Value result : passage.results) {
    if (&result.builder() != &builder) throw InvalidArgument("a body mixes values of two graphs");
  }
  passage.nodes = builder.take_nodes(first, passage.parameters);
  passage.drop_dead_nodes();
  if (std::ranges::any_of(passage.nodes,
                          [](const Node& node) { return node.op->name == "gradient"; }))
    throw Unsupported("`gradient` cannot be taken inside a branch or a loop");
  return passage;
}

void Passage::drop_dead_nodes() {
  std::unordered_set<ValueId> needed;
  for (const Value result : results) needed.insert(result.id());
  for (Node& node : nodes | std::views::reverse) {
    if (std::ranges::any_of(node.results, [&](ValueId id) { return needed.contains(id); })) {
      needed.insert(node.inputs.begin(), node.inputs.end());
    } else {
      node.op = nullptr;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return node.op == nullptr; });
}

void Passage::capture(Values& captured) const {
  std::unordered_set<ValueId> seen;
  for (const Value value : parameters) seen.insert(value.id());
  for (const Value value : captured) seen.insert(value.id());
  const auto read = [&](ValueId id) {
    const Value value = builder->value(id);
    if (seen.insert(id).second && constant_of(value) == nullptr) captured.push_back(value);
  };
  for (const Node& node : nodes) {
    std::ranges::for_each(node.inputs, read);
    seen.insert(node.results.begin(), node.results.end());
  }
  std::ranges::for_each(results, read, &Value::id);
}

FunctionPointer Passage::close(const Values& captured, bool counts_rounds) const {
  FunctionBuilder body;
  std::unordered_map<ValueId, Value> inside;
  const std::optional<Value> key = builder->find_input(Role::Random, "key");
  for (const Values* list : {&parameters, &captured}) {
    for (const Value outer : *list) {
      Value port = body.input(Role::Data, join_text(inside.size()), outer.type());
      if (outer.type().contents)
        port = cast(emit("settle", {cast(port, DType::I64)}), port.dtype());
      if (counts_rounds && key && key->id() == outer.id())
        port = key_of_round(port, inside.at(parameters[0].id()));
      inside.emplace(outer.id(), port);
    }
  }
  const auto find = [&](ValueId id) {
    if (!inside.contains(id)) inside.emplace(id, body.constant(*constant_of(builder->value(id))));
    return inside.at(id);
  };
  for (const Node& node : nodes) {
    Values inputs;
    std::ranges::transform(node.inputs, std::back_inserter(inputs), find);
    const Values made = body.emit(*node.op, inputs, node.attributes);
    for (size_t i = 0; i < made.size(); ++i) inside.emplace(node.results[i], made[i]);
  }
  for (size_t i = 0; i < results.size(); ++i)
    body.output(Role::Data, join_text(i), find(results[i].id()));
  return std::make_shared<const Function>(body.finish());
}

}  // namespace weft::internal
