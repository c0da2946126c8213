#include "weft/serialization/onnx/import/schema.h"

#include <algorithm>
#include <mutex>

#include <onnx/defs/attr_proto_util.h>
#include <onnx/defs/schema.h>
#include <strings.h>

#include "weft/serialization/onnx/classic_locale.h"
#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/node_reader.h"
#include "weft/serialization/onnx/import/operators.h"
#include "weft/serialization/onnx/registry.h"

namespace weft::internal {
namespace {

/// The converters have been compared with the definitions up to this one.
constexpr int kNewestStudiedOpset = 27;

onnx::TypeProto to_proto(const TensorType& type) {
  onnx::TypeProto proto;
  proto.mutable_tensor_type()->set_elem_type(dtype_to_onnx(type.dtype));
  onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
  for (const Size& size : type.sizes) {
    auto* added = shape.add_dim();
    if (size.is_number()) added->set_dim_value(size.number());
  }
  return proto;
}

onnx::AttributeProto to_proto(const std::string& name, const Attribute& attribute) {
  const auto convert = [&]<typename T>(const T& value) -> onnx::AttributeProto {
    if constexpr (std::same_as<T, double>) {
      return onnx::MakeAttribute(name, static_cast<float>(value));
    } else if constexpr (std::same_as<T, std::vector<double>>) {
      return onnx::MakeAttribute(name, std::vector<float>(value.begin(), value.end()));
    } else if constexpr (std::same_as<T, Tensor> || std::same_as<T, FunctionPointer>) {
      throw Unsupported("the attribute '", name, "' cannot be passed to a function");
    } else {
      return onnx::MakeAttribute(name, value);
    }
  };
  return std::visit(convert, attribute);
}

std::vector<Schema::Formal> read_formals(
    const std::vector<onnx::OpSchema::FormalParameter>& parameters) {
  std::vector<Schema::Formal> formals;
  for (const auto& parameter : parameters) {
    Schema::Formal& formal = formals.emplace_back(Schema::Formal{parameter.GetTypeStr()});
    for (int each = 0; each <= static_cast<int>(DType::F64); ++each) {
      const auto dtype = static_cast<DType>(each);
      const std::string name =
          join_text("tensor(", onnx::TensorProto::DataType_Name(dtype_to_onnx(dtype)), ')');
      const auto is_it = [&](const std::string* type) {
        return ::strcasecmp(type->c_str(), name.c_str()) == 0;
      };
      if (std::ranges::any_of(parameter.GetTypes(), is_it)) formal.allowed.push_back(dtype);
    }
  }
  return formals;
}

Schema read_schema(const onnx::OpSchema& defined) {
  Schema schema{.since = defined.SinceVersion(),
                .inputs = read_formals(defined.inputs()),
                .outputs = read_formals(defined.outputs())};
  for (const auto& [name, attribute] : defined.attributes()) {
    if (attribute.default_value.has_type())
      schema.defaults.set(name, read_attribute(attribute.default_value, {}));
  }
  return schema;
}

/// The checker refuses a definition that is deprecated, though its meaning is clear. The one before
/// it or the newest has the same inputs and outputs.
const onnx::OpSchema& in_good_standing(const onnx::OpSchema& defined) {
  for (const int opset : {defined.SinceVersion(), defined.SinceVersion() - 1, newest_opset()}) {
    const onnx::OpSchema* other = registered_definition(defined.Name(), opset);
    if (other != nullptr && !other->Deprecated()) return *other;
  }
  throw Unsupported("ONNX has withdrawn the operator");
}

std::vector<std::string> check_attributes(const onnx::NodeProto& node,
                                          const onnx::OpSchema& defined, int opset) {
  std::vector<std::string> problems;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (defined.attributes().contains(attribute.name())) continue;
    problems.push_back(join_text("it has no attribute '", attribute.name(), "' at opset ", opset));
  }
  return problems;
}

}  // namespace

int newest_opset() {
  return std::min(kNewestStudiedOpset, registered_opsets().Map().at(onnx::ONNX_DOMAIN).second);
}

const Schema* find_schema(const std::string& type, int opset) {
  static std::mutex mutex;
  static std::map<const onnx::OpSchema*, Schema> schemas;
  const onnx::OpSchema* defined = registered_definition(type, opset);
  if (defined == nullptr) return nullptr;
  const std::lock_guard lock(mutex);
  if (!schemas.contains(defined)) schemas.emplace(defined, read_schema(*defined));
  return &schemas.at(defined);
}

std::vector<std::string> check_node(const onnx::NodeProto& node, int opset) {
  const onnx::OpSchema* defined = registered_definition(node.op_type(), opset);
  if (defined == nullptr) return {join_text("opset ", opset, " has no such operator")};
  if (!operators().contains(node.op_type()) && !node.op_type().starts_with("Optional"))
    return {"the operator is not supported"};
  if (opset < kOldestOpset && defined != registered_definition(node.op_type(), kOldestOpset)) {
    return {join_text("its meaning at opset ", opset, " is not supported; convert the model to ",
                      kOldestOpset, " or newer")};
  }
  std::vector<std::string> problems = check_attributes(node, *defined, opset);
  try {
    if (problems.empty()) in_good_standing(*defined).Verify(node);
  } catch (const std::exception& error) {
    problems.emplace_back(error.what());
  }
  return problems;
}

Source function_body(const Operation& operation,
                     const std::vector<std::optional<TensorType>>& inputs) {
  const onnx::OpSchema& defined = *registered_definition(operation.type, operation.opset);
  onnx::NodeProto call;
  call.set_op_type(operation.type);
  std::vector<onnx::TypeProto> types;
  for (const std::optional<TensorType>& input : inputs) {
    call.add_input(input ? join_text("input", types.size()) : "");
    types.push_back(input ? to_proto(*input) : onnx::TypeProto());
  }
  for (const std::string& output : operation.outputs)
    call.add_output(output.empty() ? "" : join_text("output", call.output_size()));
  for (const auto& [name, value] : operation.attributes)
    *call.add_attribute() = to_proto(name, value);
  for (const auto& [name, attribute] : defined.attributes()) {
    if (attribute.default_value.has_type() && !operation.attributes.contains(name))
      *call.add_attribute() = attribute.default_value;
  }

  onnx::FunctionProto function;
  try {
    const ClassicLocaleScope locale;
    if (defined.HasContextDependentFunction()) {
      if (!defined.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types),
                                                 function))
        function.Clear();
    } else if (defined.HasFunction()) {
      function = *defined.GetFunction(defined.function_opset_versions().front());
    }
  } catch (const std::exception& error) {
    throw InvalidArgument(error.what());
  }
  if (function.node_size() == 0)
    throw Unsupported("ONNX does not define it for these inputs and attributes");
  Source body;
  NodeReader(body, std::nullopt, {}).read_call(call, function, operation.opset);
  sort_nodes(body.nodes);
  return body;
}

}  // namespace weft::internal
