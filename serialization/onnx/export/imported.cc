// An imported vertex, as the node that it came from.
#include "weft/serialization/onnx/export/definitions.h"
#include "weft/serialization/onnx/export/vertices.h"

namespace weft::internal::exporting {

std::optional<Wires> write_imported(const VertexCall& call, const Operation& operation,
                                    const std::set<std::string>& computed) {
  Writer& out = call.out;
  DraftNode node{
      .type = operation.type, .attributes = operation.attributes, .name = operation.name};
  for (size_t data = 0; const Operand& operand : operation.inputs) {
    Wire& input = node.inputs.emplace_back();
    if (operand.kind == Operand::Kind::Data) {
      input = call.inputs.at(data++);
    } else if (operand.kind == Operand::Kind::Constant) {
      const DType dtype = operand.tensor.dtype();
      const bool is_literal = is_floating(dtype) && computed.contains(operand.name);
      input = out.stored(operand.tensor, dtype, operand.name,
                         is_literal ? StoredTensor::Kind::Literal : StoredTensor::Kind::Fixed);
    } else if (operand.kind != Operand::Kind::Absent) {
      input = call.weight(operand.name, operand.dtype);
    }
  }
  Wires results;
  for (const std::string& name : operation.outputs) {
    Wire& output = node.outputs.emplace_back();
    if (name.empty()) continue;
    output = out.wire(call.node.outputs.at(results.size()).type.dtype, {name});
    results.push_back(output);
  }
  while (!node.inputs.empty() && !node.inputs.back().exists()) node.inputs.pop_back();

  std::optional<DraftNode> carried = carried_over(std::move(node), operation.opset, out.opset());
  if (!carried) return std::nullopt;
  out.append(std::move(*carried));
  return results;
}

}  // namespace weft::internal::exporting
