// Records the ops of vertices that are not built in, and replays them.
#include "weft/graph/internal/stored_vertex.h"

#include <algorithm>

#include "weft/graph/compiler/internal/lowering.h"
#include "weft/graph/compiler/internal/passes.h"
#include "weft/graph/vertices/internal/registry.h"

namespace weft::internal {
namespace {

// A recorded function's Data and Mask inputs are named by their position: "0", "1" and so on. Its
// weights have their local names, and its outputs the names of the vertex's results.

struct ReplayedVertex {
  VertexResults build(VertexContext& context, std::span<const Value> inputs) const {
    // The recording does not say how the vertex treats time.
    context.require_whole_sequence();
    const Function& body = context.training() ? *stored.training : *stored.inference;
    check_inputs(body, inputs);
    Values arguments;
    for (const Port& port : body.inputs) arguments.push_back(argument(context, inputs, body, port));
    const Values outputs = inputs[0].builder().call(body, arguments);

    VertexResults results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Port& port = body.outputs[i];
      if (port.role == Role::State) context.update(port.name, outputs[i]);
      if (port.role != Role::Data) continue;
      const Port* mask = find_port(body.outputs, Role::Mask, port.name);
      results.push_back(
          {port.name, outputs[i].with_mask(mask ? std::optional(outputs[mask - body.outputs.data()])
                                                : std::nullopt)});
    }
    return results;
  }

  /// The ops are right only for inputs like those they were recorded on.
  static void check_inputs(const Function& body, std::span<const Value> inputs) {
    const auto count = std::ranges::count(body.inputs, Role::Data, &Port::role);
    if (count != std::ssize(inputs))
      throw InvalidArgument("it takes ", count, " inputs, but has ", inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Port* port = find_port(body.inputs, Role::Data, join_text(i));
      const bool was_masked = find_port(body.inputs, Role::Mask, join_text(i)) != nullptr;
      const auto allows = [](const Size& recorded, const Size& size) {
        return !recorded.is_number() || recorded == size;
      };
      if (port == nullptr || was_masked != inputs[i].mask().has_value() ||
          body.type(port->value).dtype != inputs[i].dtype() ||
          !std::ranges::equal(body.type(port->value).sizes, inputs[i].type().sizes, allows)) {
        throw InvalidArgument(
            "it was saved for other inputs; call register_vertex before loading it");
      }
    }
  }

  static Value argument(VertexContext& context, std::span<const Value> inputs, const Function& body,
                        const Port& port) {
    const TensorType& type = body.type(port.value);
    if (port.role == Role::Parameter) return context.parameter(port.name, type.shape());
    if (port.role == Role::State) return context.state(port.name, type.shape(), 0);
    if (port.role == Role::Random && context.training()) {
      return inputs[0].builder().input(Role::Random, "key", {DType::U64});
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (port.name != join_text(i)) continue;
      if (port.role == Role::Data) return inputs[i];
      if (port.role == Role::Mask) return *inputs[i].mask();
    }
    throw InvalidArgument("its saved ops have a stray ", port.role, " input '", port.name, "'");
  }

  StoredVertex stored;
};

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
  Function function = remove_dead_code(lowering.builder().finish());
  for (std::vector<Port>* ports : {&function.inputs, &function.outputs}) {
    for (Port& port : *ports) {
      if (port.role == Role::Parameter || port.role == Role::State)
        port.name.erase(0, node.name.size() + 1);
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
    if (const auto* replayed = node.vertex.as<ReplayedVertex>()) {
      stored.push_back(replayed->stored);
    } else if (is_built_in(node.vertex)) {
      stored.push_back({node.vertex.type(), node.vertex.attributes()});
    } else {
      stored.push_back({node.vertex.type(), node.vertex.attributes(), record(node, whole, false),
                        record(node, whole, true)});
    }
  }
  return stored;
}

Vertex restore_vertex(const StoredVertex& stored) {
  const bool is_recorded = stored.inference && stored.training;
  if (const auto factory =
          is_recorded ? find_registered(stored.type) : find_built_in(stored.type)) {
    return factory(stored.attributes);
  }
  if (!is_recorded)
    throw Unsupported("this version of weft has no vertex of type '", stored.type, "'");
  return {stored.type, stored.attributes, ReplayedVertex{stored}};
}

}  // namespace weft::internal
