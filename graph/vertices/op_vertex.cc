#include "weft/graph/vertices/op_vertex.h"

#include <algorithm>

#include "weft/graph/lowering.h"

namespace weft::internal {
namespace {

Value argument(Lowering& lowering, std::span<const Value> inputs, const Port& port,
               const TensorType& type) {
  VertexContext& context = lowering;
  if (port.role == Role::Parameter) return context.parameter(port.name, type.shape());
  if (port.role == Role::State) return context.state(port.name, type.shape(), 0);
  if (port.role == Role::Random && context.training()) {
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

}  // namespace

bool OpVertex::accepts(std::span<const Value> inputs) const {
  return suits(*inference, inputs) && (!training || suits(*training, inputs));
}

VertexResults OpVertex::build(VertexContext& context, std::span<const Value> inputs) const {
  // The ops do not say how the vertex treats time.
  context.require_whole_sequence();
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
  const Values outputs = lowering.builder().call(body, arguments);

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

const OpVertex* as_imported(const Vertex& vertex) {
  const auto* ops = vertex.as<OpVertex>();
  return ops != nullptr && ops->has_full_names ? ops : nullptr;
}

}  // namespace weft::internal
