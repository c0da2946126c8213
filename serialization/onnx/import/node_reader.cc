#include "weft/serialization/onnx/import/node_reader.h"

#include <algorithm>

#include "weft/serialization/onnx/import/operators.h"
#include "weft/serialization/onnx/import/schema.h"
#include "weft/serialization/onnx/import/tensor_reader.h"

namespace weft::internal {
namespace {

constexpr int kDeepestNesting = 64;
constexpr int64_t kMostNodes = 250'000;

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string function_key(const std::string& domain, const std::string& name,
                         const std::string& overload) {
  return join_text(domain, '\n', name, '\n', overload);
}

/// `node` with the attributes that refer to its function's replaced by those, or left out.
onnx::NodeProto with_arguments(
    const onnx::NodeProto& node,
    const std::map<std::string, const onnx::AttributeProto*>& arguments) {
  onnx::NodeProto bound = node;
  bound.clear_attribute();
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    const auto argument = arguments.find(attribute.ref_attr_name());
    if (attribute.ref_attr_name().empty()) {
      *bound.add_attribute() = attribute;
    } else if (argument != arguments.end()) {
      (*bound.add_attribute() = *argument->second).set_name(attribute.name());
    }
  }
  return bound;
}

/// PyTorch's exporter lists the modules around a node and then its op: "['', 'a', 'a.b', 'relu']".
std::string module_of(const onnx::NodeProto& node) {
  constexpr std::string_view kBetween = "', '";
  for (const auto& entry : node.metadata_props()) {
    if (entry.key() != "pkg.torch.onnx.name_scopes") continue;
    const std::string modules = entry.value().substr(0, entry.value().rfind(kBetween));
    const size_t last = modules.rfind(kBetween);
    if (last != std::string::npos) return modules.substr(last + kBetween.size());
  }
  return "";
}

/// The "value" that stands in for an optional's missing element, and whether that "is_sequence".
Attributes describe_absent(const onnx::TypeProto& element) {
  const bool is_sequence = element.has_sequence_type();
  const onnx::TypeProto& tensor = is_sequence ? element.sequence_type().elem_type() : element;
  const TensorType type = read_type(tensor);
  // Sizes of 1 suit whatever the element would be combined with.
  const Shape shape = is_sequence || !tensor.tensor_type().has_shape()
                          ? Shape{0}
                          : Shape(AxisVector::filled(type.rank(), 1));
  return {{"value", Tensor::zeros(type.dtype, shape)}, {"is_sequence", int64_t{is_sequence}}};
}

/// The names that a subgraph reads and does not define.
void find_captures(const Subgraph& graph, std::set<std::string>& captures) {
  std::set<std::string> read(graph.outputs.begin(), graph.outputs.end());
  for (const SourceNode& node : graph.nodes) {
    for (const Operand& input : node.operation.inputs) read.insert(input.name);
  }
  for (const SourceNode& node : graph.nodes) {
    for (const std::string& output : node.operation.outputs) read.erase(output);
  }
  for (const std::string& input : graph.inputs) read.erase(input);
  read.erase("");
  captures.merge(read);
}

void read_attributes(const onnx::NodeProto& node, const std::optional<DataFolders>& folders,
                     SourceNode& read) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.type() == onnx::AttributeProto::GRAPH && !read.operation.subgraphs.empty())
      continue;
    try {
      if (node.op_type() == "Optional" && attribute.has_tp()) {
        read.operation.attributes = describe_absent(attribute.tp());
        continue;
      }
      with_context([&] { return join_text("attribute '", attribute.name(), '\''); },
                   [&] {
                     read.operation.attributes.set(attribute.name(),
                                                   read_attribute(attribute, folders));
                   });
    } catch (const Unsupported& problem) {
      read.problems.emplace_back(problem.what());
    } catch (Error& error) {
      error.add_context(describe(read.operation));
      throw;
    }
  }
}

}  // namespace

Attribute read_attribute(const onnx::AttributeProto& stored,
                         const std::optional<DataFolders>& folders) {
  using Proto = onnx::AttributeProto;
  switch (stored.type()) {
    case Proto::INT:
      return int64_t{stored.i()};
    case Proto::FLOAT:
      return double{stored.f()};
    case Proto::STRING:
      return stored.s();
    case Proto::INTS:
      return std::vector<int64_t>(stored.ints().begin(), stored.ints().end());
    case Proto::FLOATS:
      return std::vector<double>(stored.floats().begin(), stored.floats().end());
    case Proto::STRINGS:
      return std::vector<std::string>(stored.strings().begin(), stored.strings().end());
    case Proto::TENSOR:
      return read_tensor(stored.t(), folders);
    default:
      throw Unsupported("its kind, ", Proto::AttributeType_Name(stored.type()),
                        ", is not supported");
  }
}

int standard_opset(const Repeated<onnx::OperatorSetIdProto>& imports) {
  int64_t opset = 0;
  for (const auto& import : imports) {
    if (is_standard(import.domain())) opset = std::max(opset, import.version());
  }
  if (opset > newest_opset())
    throw Unsupported("its opset is ", opset, ", and weft knows those up to ", newest_opset());
  return static_cast<int>(opset);
}

const std::string& NodeReader::Scope::name_of(const std::string& local) const {
  const auto found = renamed.find(local);
  return found == renamed.end() ? local : found->second;
}

NodeReader::NodeReader(Source& source, const std::optional<DataFolders>& folders,
                       const Repeated<onnx::FunctionProto>& functions)
    : source_(source), folders_(folders) {
  for (const onnx::FunctionProto& function : functions) {
    functions_[function_key(function.domain(), function.name(), function.overload())] = &function;
  }
}

void NodeReader::read_graph(const onnx::GraphProto& graph, int opset) {
  for (const auto& input : graph.input()) names_.insert(input.name());
  for (const auto& initializer : graph.initializer()) names_.insert(initializer.name());
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& output : node.output()) {
      if (!output.empty() && !names_.insert(output).second)
        throw FormatError("the tensor '", output, "' is defined twice");
    }
  }
  const Scope scope{.opset = opset, .nodes = &source_.nodes};
  for (const onnx::NodeProto& node : graph.node()) read_node(node, scope);
}

void NodeReader::read_call(const onnx::NodeProto& call, const onnx::FunctionProto& function,
                           int opset) {
  names_.insert(call.input().begin(), call.input().end());
  names_.insert(call.output().begin(), call.output().end());
  read_function(call, function, {.opset = opset, .nodes = &source_.nodes});
}

const std::string& NodeReader::declare(const std::string& local, Scope& scope) {
  std::string name = scope.prefix + local;
  while (!names_.insert(name).second)
    name = join_text(scope.prefix, local, '_', names_.size() + visited_++);
  return scope.renamed[local] = name;
}

void NodeReader::read_nodes(const Repeated<onnx::NodeProto>& nodes, Scope& scope) {
  if (++scope.depth > kDeepestNesting) {
    throw FormatError("functions and branches call themselves, or nest more than ", kDeepestNesting,
                      " deep");
  }
  for (const onnx::NodeProto& node : nodes) {
    for (const std::string& output : node.output()) {
      if (!output.empty() && !scope.renamed.contains(output)) declare(output, scope);
    }
  }
  for (const onnx::NodeProto& node : nodes) read_node(with_arguments(node, scope.arguments), scope);
}

void NodeReader::read_node(const onnx::NodeProto& node, const Scope& scope) {
  if (++visited_ > kMostNodes)
    throw Unsupported("it has more than ", kMostNodes, " nodes, with those of its functions");
  if (const auto found =
          functions_.find(function_key(node.domain(), node.op_type(), node.overload()));
      found != functions_.end()) {
    return read_function(node, *found->second, scope);
  }
  if (is_standard(node.domain()) && scope.opset < 1)
    throw FormatError("it is not a whole ONNX model: the opset of the standard domain is missing");
  SourceNode read{
      .operation = {.type = is_standard(node.domain()) ? node.op_type()
                                                       : node.domain() + '.' + node.op_type(),
                    .name = node.name().empty() ? "" : scope.prefix + node.name(),
                    .opset = scope.opset},
      .module = module_of(node)};
  Operation& operation = read.operation;
  for (const std::string& local : node.input()) {
    const std::string& name = scope.name_of(local);
    operation.inputs.push_back({name.empty() ? Operand::Kind::Absent : Operand::Kind::Data, name});
  }
  for (const std::string& local : node.output()) operation.outputs.push_back(scope.name_of(local));
  // ONNX Runtime writes its layer norms into the standard domain, whatever the opset.
  if (operation.type == "LayerNormalization") operation.opset = std::max(scope.opset, 17);
  operation.is_plain =
      is_standard(node.domain()) && operation.type != "SimplifiedLayerNormalization";
  if (operation.is_plain) {
    read.problems = check_node(node, operation.opset);
  } else if (!operators().contains(operation.type)) {
    read.problems = {"the operator is not supported"};
  }
  if (read.problems.empty() && operation.is_plain) read_subgraphs(node, scope, operation);
  if (read.problems.empty()) read_attributes(node, folders_, read);
  if (operation.type == "DequantizeLinear" && node.doc_string() == kRoundsInput)
    operation.attributes.set(kRoundsInput, 1);
  scope.nodes->push_back(std::move(read));
}

void NodeReader::read_function(const onnx::NodeProto& call, const onnx::FunctionProto& function,
                               const Scope& outer) {
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
    throw FormatError("a call of the function '", function.name(),
                      "' has too many inputs or outputs");
  }
  const int opset = standard_opset(function.opset_import());
  Scope scope{
      .opset = opset == 0 ? outer.opset : opset,
      .depth = outer.depth,
      .prefix = join_text(outer.prefix, call.name().empty() ? function.name() : call.name(), '/'),
      .nodes = outer.nodes};
  for (const auto* list : {&function.attribute_proto(), &call.attribute()}) {
    for (const onnx::AttributeProto& argument : *list) scope.arguments[argument.name()] = &argument;
  }
  for (int i = 0; i < function.input_size(); ++i) {
    scope.renamed[function.input(i)] = i < call.input_size() ? outer.name_of(call.input(i)) : "";
  }
  for (int i = 0; i < call.output_size(); ++i) {
    if (call.output(i).empty()) continue;
    const std::string& name = outer.name_of(call.output(i));
    const auto [known, is_new] = scope.renamed.emplace(function.output(i), name);
    if (!is_new) add_identity(known->second, name, scope);
  }
  read_nodes(function.node(), scope);
}

Subgraph NodeReader::read_subgraph(const onnx::GraphProto& graph, Scope scope) {
  Subgraph read;
  scope.nodes = &read.nodes;
  for (const onnx::ValueInfoProto& input : graph.input())
    read.inputs.push_back(declare(input.name(), scope));
  for (const onnx::TensorProto& initializer : graph.initializer())
    source_.initializers[declare(initializer.name(), scope)] = read_tensor(initializer, folders_);
  // It may reuse a name that the outer graph defines later.
  for (const onnx::NodeProto& inner : graph.node()) {
    for (const std::string& output : inner.output()) scope.renamed.erase(output);
  }
  read_nodes(graph.node(), scope);
  for (const onnx::ValueInfoProto& output : graph.output())
    read.outputs.push_back(scope.name_of(output.name()));
  sort_nodes(read.nodes);
  return read;
}

void NodeReader::read_subgraphs(const onnx::NodeProto& node, const Scope& scope,
                                Operation& operation) {
  std::set<std::string> captures;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.type() != onnx::AttributeProto::GRAPH) continue;
    auto graph = std::make_shared<Subgraph>(read_subgraph(attribute.g(), scope));
    // A loop's body also takes and gives a condition, and the oldest Scan takes lengths.
    const bool is_loop = operation.type == "Loop";
    if (is_loop && operation.inputs.size() < 2) operation.inputs.resize(2);
    const size_t unpassed = operation.type == "If" || (!is_loop && operation.opset < 9) ? 1 : 0;
    if (graph->inputs.size() + unpassed != operation.inputs.size() ||
        graph->outputs.size() != operation.outputs.size() + (is_loop ? 1 : 0)) {
      throw FormatError(describe(operation), ": its ", attribute.name(),
                        " has the wrong number of inputs or outputs");
    }
    find_captures(*graph, captures);
    operation.subgraphs[attribute.name()] = std::move(graph);
    operation.is_plain = false;
  }
  for (const std::string& name : captures) operation.inputs.push_back({Operand::Kind::Data, name});
}

void NodeReader::add_identity(const std::string& from, const std::string& to, const Scope& scope) {
  scope.nodes->push_back(identity(from, to, scope.opset));
}

}  // namespace weft::internal
