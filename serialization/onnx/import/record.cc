#include "weft/serialization/onnx/import/record.h"

#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/vertices/op_vertex.h"
#include "weft/ops/families/quantization.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/serialization/onnx/import/call.h"

namespace weft::internal {
namespace {

/// The length of a list of sizes decides a rank, so it stays.
TensorType with_open_sizes(const TensorType& type) {
  return {type.dtype, can_have_contents(type) ? type.sizes : Sizes(type.sizes.size())};
}

Argument unpack_nibbles(const Tensor& bytes, const Nibbles& nibbles, FunctionBuilder& builder) {
  const Shape& shape = nibbles.shape;
  const bool has_whole_rows = shape.rank() > 0 && shape[-1] % 2 == 0;
  const Value all = unpack(
      builder.constant(has_whole_rows ? bytes.reshape(shape.with_size(-1, shape[-1] / 2)) : bytes),
      4, nibbles.is_signed);
  return {
      has_whole_rows ? all : reshape(slice(all, 0, 0, shape.num_elements()), to_size_list(shape)),
      all.dtype(), true};
}

Arguments make_arguments(const Operation& operation, const Types& types, FunctionBuilder& builder) {
  Arguments arguments;
  arguments.reserve(operation.inputs.size());
  for (size_t next = 0; const Operand& operand : operation.inputs) {
    std::optional<Argument>& argument = arguments.emplace_back();
    if (operand.kind == Operand::Kind::Data) {
      argument = {builder.input(Role::Data, join_text(next), types[next]), types[next].dtype};
      ++next;
    } else if (operand.nibbles) {
      argument = unpack_nibbles(operand.tensor, *operand.nibbles, builder);
    } else if (operand.kind == Operand::Kind::Constant) {
      argument = {builder.constant(operand.tensor), operand.tensor.dtype()};
    } else if (operand.kind != Operand::Kind::Absent) {
      const Role role = operand.kind == Operand::Kind::State ? Role::State : Role::Parameter;
      argument = {
          builder.input(role, operand.name, TensorType::of(DType::F32, operand.tensor.shape())),
          operand.dtype};
    }
  }
  return arguments;
}

FunctionPointer record(const Operation& operation, const Types& types, Conversion& conversion) {
  const Values outputs =
      convert(operation, make_arguments(operation, types, conversion.builder), conversion);
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    if (!operation.outputs[i].empty())
      conversion.builder.output(Role::Data, operation.outputs[i], outputs[i]);
  }
  return std::make_shared<const Function>(remove_dead_code(conversion.builder.finish()));
}

OpVertex record(const Operation& operation, const Values& inputs, bool knows_sizes) {
  Types types;
  for (const Value input : inputs)
    types.push_back((knows_sizes ? with_numbers_only : with_open_sizes)(input.type()));
  Conversion inference{.has_known_sizes = knows_sizes};
  Conversion training{.training = true, .has_known_sizes = knows_sizes};
  OpVertex vertex{.inference = record(operation, types, inference), .has_full_names = true};
  if (inference.depends_on_mode) vertex.training = record(operation, types, training);
  return vertex;
}

OpVertex record(const Operation& operation, const Values& inputs) {
  try {
    return record(operation, inputs, false);
  } catch (const InvalidArgument&) {
    // It needs a size as a number, as a convolution does those of its weight.
    return record(operation, inputs, true);
  }
}

}  // namespace

GraphNode record_node(const Operation& operation, const Values& inputs) {
  GraphNode node{*std::ranges::find_if_not(operation.outputs, &std::string::empty),
                 {vertex_type(operation), vertex_attributes(operation),
                  detail::hold(record(operation, inputs))}};
  for (const Operand& operand : operation.inputs) {
    if (operand.kind == Operand::Kind::Data) node.inputs.push_back(operand.name);
  }
  return node;
}

}  // namespace weft::internal
