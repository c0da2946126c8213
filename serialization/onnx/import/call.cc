#include "weft/serialization/onnx/import/call.h"

#include <algorithm>
#include <map>

#include "weft/core/loops/blocks.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/serialization/onnx/import/operators.h"

namespace weft::internal {
namespace {

const Schema::Formal& formal_at(const std::vector<Schema::Formal>& formals, size_t index) {
  if (formals.empty()) throw InvalidArgument("it has too many inputs or outputs");
  return formals[std::min(index, formals.size() - 1)];
}

/// The element type that each of the schema's variables stands for.
std::map<std::string, DType> bind_variables(const Schema& schema, const Arguments& arguments) {
  std::map<std::string, DType> bound;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i]) continue;
    const Schema::Formal& formal = formal_at(schema.inputs, i);
    const DType dtype = arguments[i]->dtype;
    if (std::ranges::count(formal.allowed, dtype) == 0) {
      throw InvalidArgument("input ", i, " is ", dtype, ", but this opset allows only ",
                            formal.allowed);
    }
    if (const DType earlier = bound.emplace(formal.variable, dtype).first->second;
        earlier != dtype) {
      throw InvalidArgument("input ", i, " is ", dtype, ", but must be ", earlier,
                            " like one before it");
    }
  }
  return bound;
}

const Argument& find_known(const std::map<std::string, Argument>& known, const std::string& name) {
  const auto found = known.find(name);
  if (found == known.end()) throw InvalidArgument("no node makes '", name, "'");
  return found->second;
}

}  // namespace

Value narrow(Value value, DType dtype) {
  if (value.dtype() != DType::F32 || dtype == DType::F32 || computed_type(dtype) != DType::F32)
    return cast(value, dtype);
  return emit("cast", {value}, {{"to", std::string(to_string(dtype))}, {"optional", 1}});
}

Values convert(const Operation& operation, const Arguments& arguments, Conversion& conversion) {
  static const Schema kNone;
  const Schema* schema = operation.is_plain ? find_schema(operation.type, operation.opset) : &kNone;
  const auto converter = operators().find(operation.type);
  if (schema == nullptr || converter == operators().end())
    throw Unsupported("the operator is not supported");
  const std::map<std::string, DType> variables =
      bind_variables(*schema, operation.is_plain ? arguments : Arguments());
  Call call(operation, *schema, arguments, conversion);
  Values outputs = converter->second(call).values;
  call.require_all_read();
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    if (!call.wants(i)) continue;
    if (i >= outputs.size()) throw Unsupported("its output ", i, " is not supported");
    if (!operation.is_plain) continue;
    const Schema::Formal& formal = formal_at(schema->outputs, i);
    if (variables.contains(formal.variable))
      outputs[i] = narrow(outputs[i], variables.at(formal.variable));
  }
  return outputs;
}

bool Call::training() {
  conversion_.depends_on_mode = true;
  return conversion_.training;
}

void Call::require_known_sizes() const {
  if (!conversion_.has_known_sizes) throw InvalidArgument("it needs to know its input's sizes");
}

const Argument& Call::argument(size_t index) const {
  if (!has_input(index)) throw InvalidArgument("input ", index, " is missing");
  return *arguments_[index];
}

Value Call::input(size_t index) const {
  return cast(argument(index).value, computed_type(dtype(index)));
}

std::optional<Value> Call::optional_input(size_t index) const {
  return has_input(index) ? std::optional(input(index)) : std::nullopt;
}

Values Call::inputs() const {
  Values values;
  for (size_t i = 0; i < arguments_.size(); ++i) values.push_back(input(i));
  return values;
}

bool Call::has(std::string_view name) const {
  return operation_.attributes.contains(name) || schema_.defaults.contains(name);
}

const Attributes& Call::holder(std::string_view name) {
  read_.emplace(name);
  return operation_.attributes.contains(name) ? operation_.attributes : schema_.defaults;
}

bool Call::flag(std::string_view name) {
  const auto value = get_or<int64_t>(name, 0);
  if (value != 0 && value != 1)
    throw Unsupported("the attribute '", name, "' is ", value, ", not 0 or 1");
  return value == 1;
}

std::string Call::choice(std::string_view name, std::initializer_list<std::string_view> known) {
  std::string text = get_or(name, std::string());
  if (text.empty()) return std::string(*known.begin());
  if (std::ranges::count(known, text) == 0)
    throw Unsupported("the attribute '", name, "' is '", text, "', not one of ", known);
  return text;
}

std::optional<Value> Call::list(std::string_view name, size_t index) {
  if (has(name)) return constant(Tensor::of({std::ssize(integers(name))}, integers(name)));
  if (!has_input(index)) return std::nullopt;
  const Value given = cast(input(index), DType::I64);
  require_rank(given.type(), 0, 1);
  return given.rank() == 0 ? unsqueeze(given, 0) : given;
}

Value Call::required_list(std::string_view name, size_t index) {
  const std::optional<Value> found = list(name, index);
  if (!found) throw InvalidArgument("it has no ", name);
  return *found;
}

void Call::update(size_t input, Value next) const {
  conversion_.builder.output(Role::State, operation_.inputs[input].name, next);
}

Value Call::random_like(Value x) const { return random(sizes_of(x), ""); }

Value Call::random(const SizeList& sizes, std::string_view label) const {
  const Value key = conversion_.builder.input(Role::Random, "key", {DType::U64});
  return emit("random_uniform", {key, pack_sizes(key.builder(), sizes)},
              {{"label", join_text(operation_.outputs[0], label)}});
}

void Call::convert_nodes(const std::vector<SourceNode>& nodes, Known& known) {
  constexpr int64_t kMostInnerNodes = 500'000;
  for (const SourceNode& node : nodes) {
    if (++conversion_.inner_nodes > kMostInnerNodes)
      throw Unsupported("its branches and loops are nested too deeply");
    const Operation& inner = node.operation;
    with_context([&] { return describe(inner); },
                 [&] {
                   if (!node.problems.empty()) throw Unsupported(node.problems[0]);
                   Arguments arguments(inner.inputs.size());
                   for (size_t i = 0; i < arguments.size(); ++i) {
                     if (!inner.inputs[i].name.empty())
                       arguments[i] = find_known(known, inner.inputs[i].name);
                   }
                   const Values results = convert(inner, arguments, conversion_);
                   for (size_t i = 0; i < inner.outputs.size(); ++i) {
                     if (!inner.outputs[i].empty())
                       known.emplace(inner.outputs[i], Argument{results[i], results[i].dtype()});
                   }
                 });
  }
}

Values Call::expand() {
  Known known;
  std::vector<std::optional<TensorType>> types(arguments_.size());
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (!has_input(i)) continue;
    const Value given = input(i);
    known.emplace(join_text("input", i), Argument{given, given.dtype()});
    types[i] = given.type();
  }
  with_context([] { return "in its definition"; },
               [&] { convert_nodes(function_body(operation_, types).nodes, known); });
  for (const auto& [name, value] : operation_.attributes) ignore(name);
  Values outputs;
  for (size_t i = 0; i < num_outputs(); ++i)
    outputs.push_back(wants(i) ? find_known(known, join_text("output", i)).value : constant(0));
  return outputs;
}

Value Call::as_standard(const std::string& type, size_t inputs) {
  std::vector<std::optional<Value>> first;
  while (first.size() < inputs) first.push_back(optional_input(first.size()));
  return as_operator(type, first)[0];
}

Values Call::as_operator(const std::string& type, const std::vector<std::optional<Value>>& inputs,
                         int opset) {
  Operation other{.type = type,
                  .opset = opset,
                  .outputs = operation_.outputs,
                  .is_plain = type.find('.') == std::string::npos};
  for (const auto& [name, value] : operation_.attributes) {
    if (read_.insert(name).second) other.attributes.set(name, value);
  }
  Arguments arguments;
  for (const std::optional<Value>& input : inputs) {
    other.inputs.push_back({input ? Operand::Kind::Data : Operand::Kind::Absent});
    arguments.push_back(input ? std::optional(Argument{*input, input->dtype()}) : std::nullopt);
  }
  return convert(other, arguments, conversion_);
}

Value Call::exact_input(size_t index) const { return narrow(argument(index).value, dtype(index)); }

Values Call::run(const Subgraph& graph, const Values& inputs) {
  Known known;
  for (size_t i = 0; i < inputs.size(); ++i)
    known.emplace(graph.inputs.at(i), Argument{inputs[i], inputs[i].dtype()});
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (has_input(i)) known.emplace(operation_.inputs[i].name, argument(i));
  }
  convert_nodes(graph.nodes, known);
  Values outputs;
  for (const std::string& name : graph.outputs) {
    const Argument& output = find_known(known, name);
    outputs.push_back(narrow(output.value, output.dtype));
  }
  return outputs;
}

void Call::require_all_read() const {
  for (const auto& [name, value] : operation_.attributes) {
    if (!read_.contains(name)) throw Unsupported("the attribute '", name, "' is not supported");
  }
}

}  // namespace weft::internal
