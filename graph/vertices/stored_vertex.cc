// Records the ops of vertices that are not built in.
#include "weft/graph/vertices/stored_vertex.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/lowering.h"
#include "weft/graph/vertices/registry.h"

namespace weft::internal {
namespace {

/// Lowers one vertex alone, on inputs like those it has in `whole`.
FunctionPointer record(const GraphNode& node, const Lowering& whole, bool training) {
  const GraphData nothing;
  Lowering lowering(nothing, {.training = training});
  GraphNode alone{node.name, node.vertex};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value original = whole.value(node.inputs[i]);
    Value input = lowering.builder().input(Role::Data, join_text(i), original.type());
    if (const std::optional<Value> mask = original.mask()) {
      input = input.with_mask(lowering.builder().input(Role::Mask, join_text(i), mask->type()));
    }
    lowering.define(alone.inputs.emplace_back(join_text(node.name, " input ", i)), input);
  }
  for (const NamedType& output : lowering.add(alone).outputs) {
    lowering.output(output.name,
                    output.name.substr(std::min(node.name.size() + 1, output.name.size())));
  }
  Function function = remove_dead_code(without_guards(lowering.builder().finish()));
  for (std::vector<Port>* ports : {&function.inputs, &function.outputs}) {
    for (Port& port : *ports) {
      if (is_weight(port.role)) port.name.erase(0, node.name.size() + 1);
    }
  }
  return std::make_shared<const Function>(std::move(function));
}

}  // namespace

std::vector<StoredVertex> store_vertices(const ComputationGraph& graph) {
  Lowering whole(graph.data(), {});
  std::vector<StoredVertex> stored;
  for (const GraphNode& node : graph.nodes()) {
    whole.add(node);
    if (const auto* ops = node.vertex.as<OpVertex>()) {
      stored.push_back({node.vertex.type(), node.vertex.attributes(), *ops});
    } else if (is_built_in(node.vertex)) {
      stored.push_back({node.vertex.type(), node.vertex.attributes()});
    } else {
      stored.push_back({node.vertex.type(),
                        node.vertex.attributes(),
                        {record(node, whole, false), record(node, whole, true)}});
    }
  }
  return stored;
}

Vertex restore_vertex(const StoredVertex& stored) {
  const bool is_recorded = stored.ops.inference != nullptr;
  if (const auto factory =
          is_recorded ? find_registered(stored.type) : find_built_in(stored.type)) {
    return factory(stored.attributes);
  }
  if (!is_recorded)
    throw Unsupported("this version of weft has no vertex of type '", stored.type, "'");
  return {stored.type, stored.attributes, detail::hold(stored.ops)};
}

}  // namespace weft::internal
