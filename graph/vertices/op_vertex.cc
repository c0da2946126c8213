#include "weft/graph/vertices/op_vertex.h"

#include <algorithm>
#include <map>
#include <utility>

#include "weft/core/random.h"
#include "weft/graph/compiler/passes.h"
#include "weft/graph/lowering.h"
#include "weft/graph/vertices/stepwise.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"

namespace weft::internal {
namespace {

Value argument(Lowering& lowering, std::span<const Value> inputs, const Port& port,
               const TensorType& type) {
  VertexContext& context = lowering;
  if (port.role == Role::Parameter) return context.parameter(port.name, type.shape());
  if (port.role == Role::State) return context.state(port.name, type.shape(), 0);
  if (port.role == Role::Random) {
    return lowering.builder().input(Role::Random, "key", {DType::U64});
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (port.name != join_text(i)) continue;
    if (port.role == Role::Data) return inputs[i];
    if (port.role == Role::Mask) return *inputs[i].mask();
  }
  throw InvalidArgument("its ops have a stray ", port.role, " input '", port.name, "'");
}

bool suits(const Function& body, std::span<const Value> inputs) {
  if (std::ranges::count(body.inputs, Role::Data, &Port::role) != std::ssize(inputs)) return false;
  const auto allows = [](const Size& recorded, const Size& size) {
    return !recorded.is_number() || recorded == size;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port* port = find_port(body.inputs, Role::Data, join_text(i));
    const bool was_masked = find_port(body.inputs, Role::Mask, join_text(i)) != nullptr;
    if (port == nullptr || was_masked != inputs[i].mask().has_value() ||
        body.type(port->value).dtype != inputs[i].dtype() ||
        !std::ranges::equal(body.type(port->value).sizes, inputs[i].type().sizes, allows)) {
      return false;
    }
  }
  return true;
}

std::vector<TensorType> recorded_types(const Function& body) {
  std::vector<TensorType> types;
  for (const Port& port : body.inputs) {
    if (port.role == Role::Data) types.push_back(body.type(port.value));
  }
  return types;
}

/// Gives open sizes the numbers that the ops were recorded with, and checks them once they are
/// known.
Values narrowed(const Function& body, std::span<const Value> inputs) {
  Values results(inputs.begin(), inputs.end());
  for (size_t i = 0; i < results.size(); ++i) {
    const Port* port = find_port(body.inputs, Role::Data, join_text(i));
    Value& x = results[i];
    if (port == nullptr || x.mask() || body.type(port->value).rank() != x.rank()) continue;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Size& recorded = body.type(port->value)[axis];
      if (!recorded.is_number() || x.type()[axis] != Size()) continue;
      SizeList sizes = sizes_of(x);
      sizes[axis] = recorded.number();
      x = reshape(expect_sizes(x, sizes, "its input"), sizes);
    }
  }
  return results;
}

void rename_weight(FunctionPointer& function, const std::string& from, const std::string& to) {
  if (!function) return;
  Function copy = *function;
  for (auto* ports : {&copy.inputs, &copy.outputs}) {
    for (Port& port : *ports) {
      if (is_weight(port.role) && port.name == from) port.name = to;
    }
  }
  function = std::make_shared<const Function>(std::move(copy));
}

FunctionPointer prefixed_ops(const FunctionPointer& function, const std::string& prefix,
                             bool has_full_names) {
  if (!function) return nullptr;
  const auto name_of = [&](const Port& port, bool is_result) {
    return has_full_names && (is_result || is_weight(port.role)) ? prefix + port.name : port.name;
  };
  FunctionBuilder builder;
  Values arguments;
  for (const Port& port : function->inputs) {
    const Value input = builder.input(port.role, name_of(port, false), function->type(port.value));
    arguments.push_back(port.role == Role::Random
                            ? input + constant(input, Tensor::scalar(Random(0).fork(prefix).key()))
                            : input);
  }
  const Values results = splice(builder, *function, arguments);
  for (size_t i = 0; const Port& port : function->outputs)
    builder.output(port.role, name_of(port, true), results[i++]);
  return std::make_shared<const Function>(builder.finish());
}

}  // namespace

bool OpVertex::accepts(std::span<const Value> inputs) const {
  return suits(*inference, inputs) && (!training || suits(*training, inputs));
}

VertexResults OpVertex::build(VertexContext& context, std::span<const Value> given) const {
  const Values inputs = has_full_names && !accepts(given) ? narrowed(*inference, given)
                                                          : Values(given.begin(), given.end());
  if (!accepts(inputs)) {
    throw InvalidArgument(
        "it was ", has_full_names ? "imported" : "saved", " for other inputs, ",
        recorded_types(*inference),
        has_full_names ? " without masks" : "; call register_vertex before loading it");
  }
  auto& lowering = static_cast<Lowering&>(context);
  const Function& body = context.training() && training ? *training : *inference;
  Values arguments;
  for (const Port& port : body.inputs)
    arguments.push_back(argument(lowering, inputs, port, body.type(port.value)));
  const size_t first_node = lowering.builder().function().nodes.size();
  const Values outputs = lowering.builder().call(body, arguments);
  if (lowering.is_in_pieces() && !works_step_by_step(inputs, first_node))
    context.require_whole_sequence();

  VertexResults results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Port& port = body.outputs[i];
    if (port.role == Role::State) context.update(port.name, outputs[i]);
    if (port.role != Role::Data) continue;
    std::optional<Value> mask;
    if (const Port* found = find_port(body.outputs, Role::Mask, port.name))
      mask = outputs[found - body.outputs.data()];
    results.push_back({port.name, outputs[i].with_mask(mask)});
  }
  return results;
}

void separate_origins(std::vector<GraphNode>& nodes) {
  const auto fresh = std::make_shared<const int>();
  std::map<std::string, const void*> owners;
  std::map<std::pair<const void*, std::string>, std::string> renamed;
  // A vertex that lists its weights was in the graph before, and keeps them.
  for (const bool is_new : {false, true}) {
    for (GraphNode& node : nodes) {
      const OpVertex* const old = as_imported(node.vertex);
      if (old == nullptr || node.weights.empty() != is_new) continue;
      OpVertex vertex = *old;
      for (const Port& port : old->inference->inputs) {
        if (!is_weight(port.role)) continue;
        if (!vertex.origin) vertex.origin = fresh;
        const void* const origin = vertex.origin.get();
        if (owners.emplace(port.name, origin).first->second == origin || !old->origin) continue;
        const std::string& name =
            renamed.emplace(std::pair(origin, port.name), node.name + '/' + port.name)
                .first->second;
        rename_weight(vertex.inference, port.name, name);
        rename_weight(vertex.training, port.name, name);
      }
      if (vertex.origin != old->origin || vertex.inference != old->inference)
        node.vertex = {node.vertex.type(), node.vertex.attributes(), detail::hold(vertex)};
    }
  }
}

Vertex under_prefix(const Vertex& vertex, const std::string& prefix) {
  const auto* const old = vertex.as<OpVertex>();
  if (old == nullptr) return vertex;
  const OpVertex ops = {prefixed_ops(old->inference, prefix, old->has_full_names),
                        prefixed_ops(old->training, prefix, old->has_full_names),
                        old->has_full_names};
  return {vertex.type(), vertex.attributes(), detail::hold(ops)};
}

const OpVertex* as_imported(const Vertex& vertex) {
  const auto* ops = vertex.as<OpVertex>();
  return ops != nullptr && ops->has_full_names ? ops : nullptr;
}

}  // namespace weft::internal
