// Beside the node's own attributes, the vertex has "onnx.name", "onnx.opset", "onnx.outputs", and
// for each input an entry in "onnx.inputs", "onnx.kinds" and "onnx.dtypes". A constant is
// "onnx.input_3". The opset of a node that is not plain, or that reads 4-bit integers, is 0.
#include "weft/serialization/onnx/operation.h"

#include <algorithm>
#include <array>

#include "weft/graph/vertices/op_vertex.h"

namespace weft::internal {
namespace {

using Texts = std::vector<std::string>;

constexpr std::string_view kPrefix = "onnx.";
constexpr std::array<std::string_view, 5> kKinds = {"absent", "data", "constant", "parameter",
                                                    "state"};

std::string constant_key(size_t input) { return join_text(kPrefix, "input_", input); }

/// The inputs, but for the names of those that are data.
std::vector<Operand> read_operands(const Attributes& attributes) {
  const auto& names = attributes.get<Texts>("onnx.inputs");
  const auto& kinds = attributes.get<Texts>("onnx.kinds");
  const auto& dtypes = attributes.get<Texts>("onnx.dtypes");
  if (kinds.size() != names.size() || dtypes.size() != names.size())
    throw FormatError("its lists of inputs differ in length");
  std::vector<Operand> operands(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    operands[i] = {.kind = static_cast<Operand::Kind>(detail::index_of_name(kKinds, kinds[i])),
                   .name = names[i],
                   .dtype = parse_dtype(dtypes[i])};
    if (operands[i].kind == Operand::Kind::Constant)
      operands[i].tensor = attributes.get<Tensor>(constant_key(i));
  }
  return operands;
}

}  // namespace

std::string vertex_type(const Operation& operation) { return join_text(kPrefix, operation.type); }

Attributes vertex_attributes(const Operation& operation) {
  Attributes attributes = operation.attributes;
  Texts names;
  Texts kinds;
  Texts dtypes;
  const bool is_plain =
      operation.is_plain && std::ranges::none_of(operation.inputs, [](const Operand& operand) {
        return operand.nibbles.has_value();
      });
  for (const Operand& operand : operation.inputs) {
    if (operand.kind == Operand::Kind::Constant && is_plain)
      attributes.set(constant_key(names.size()), operand.tensor);
    names.push_back(operand.name);
    kinds.emplace_back(kKinds[static_cast<size_t>(operand.kind)]);
    dtypes.emplace_back(to_string(operand.dtype));
  }
  attributes.set("onnx.name", operation.name);
  attributes.set("onnx.opset", int64_t{is_plain ? operation.opset : 0});
  attributes.set("onnx.inputs", names);
  attributes.set("onnx.kinds", kinds);
  attributes.set("onnx.dtypes", dtypes);
  attributes.set("onnx.outputs", operation.outputs);
  return attributes;
}

std::optional<Operation> operation_of(const GraphNode& node) {
  if (as_imported(node.vertex) == nullptr || !node.vertex.type().starts_with(kPrefix))
    return std::nullopt;
  const Attributes& attributes = node.vertex.attributes();
  if (attributes.integer("onnx.opset") == 0) return std::nullopt;
  Operation operation{.type = node.vertex.type().substr(kPrefix.size()),
                      .name = attributes.text("onnx.name"),
                      .opset = static_cast<int>(attributes.integer("onnx.opset")),
                      .inputs = read_operands(attributes),
                      .outputs = attributes.get<Texts>("onnx.outputs")};
  for (const auto& [name, value] : attributes) {
    if (!name.starts_with(kPrefix)) operation.attributes.set(name, value);
  }
  const auto first = std::ranges::find_if_not(operation.outputs, &std::string::empty);
  const int64_t results = std::ssize(operation.outputs) - std::ranges::count(operation.outputs, "");
  if (results == 0 || results != std::ssize(node.outputs) ||
      std::ranges::count(operation.inputs, Operand::Kind::Data, &Operand::kind) !=
          std::ssize(node.inputs)) {
    throw FormatError("vertex '", node.name, "' is not wired as its attributes say");
  }
  *first = node.name;
  for (auto input = node.inputs.begin(); Operand& operand : operation.inputs) {
    if (operand.kind == Operand::Kind::Data) operand.name = *input++;
    const bool is_weight =
        operand.kind == Operand::Kind::Parameter || operand.kind == Operand::Kind::State;
    if (is_weight && std::ranges::count(node.weights, operand.name) == 0) return {};
  }
  return operation;
}

}  // namespace weft::internal
