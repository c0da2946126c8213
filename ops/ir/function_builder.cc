#include "weft/ops/ir/function_builder.h"

#include <algorithm>

#include "weft/ops/ir/op.h"

namespace weft::internal {
namespace {

/// Enough for a number at each end of each axis.
constexpr int64_t kSmall = 2 * kMaxRank;

void check_sizes(const TensorType& type) {
  if (type.rank() > kMaxRank) throw InvalidArgument(type, " has more than ", kMaxRank, " axes");
  int64_t bytes = element_bytes(type.dtype);
  for (const Size& size : type.sizes) {
    if (!size.is_number()) continue;
    if (size.number() < 0) throw InvalidArgument(type, " has a negative size");
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size.number(), 1), &bytes)) {
      throw InvalidArgument(type, " has too many elements");
    }
  }
}

void check_arity(const Op& op, size_t count) {
  if (count >= op.inputs.least && count <= op.inputs.most) return;
  const bool few = count < op.inputs.least;
  throw InvalidArgument("it takes at ", few ? "least " : "most ",
                        few ? op.inputs.least : op.inputs.most, " inputs, but has ", count);
}

bool is_known(const TensorType& type) {
  return type.contents && std::ranges::all_of(*type.contents, &Size::is_number);
}

Tensor contents_of(const TensorType& type) {
  std::vector<int64_t> numbers;
  for (const Size& element : *type.contents) numbers.push_back(element.number());
  return Tensor::of(type.shape(), numbers).cast(type.dtype);
}

std::string port_key(Role role, const std::string& name) { return static_cast<char>(role) + name; }

/// Equal for contiguous tensors with the same type and bits.
std::string constant_key(const Tensor& tensor) {
  std::string key = {static_cast<char>(tensor.dtype()), static_cast<char>(tensor.rank())};
  for (const int64_t size : tensor.shape())
    key.append(reinterpret_cast<const char*>(&size), sizeof size);
  return key.append(static_cast<const char*>(tensor.data()), tensor.num_bytes());
}

}  // namespace

FunctionBuilder::FunctionBuilder(Function start)
    : function_(std::move(start)), producers_(function_.values.size()) {
  for (size_t i = 0; const Port& port : function_.inputs)
    inputs_.emplace(port_key(port.role, port.name), i++);
  for (size_t i = 0; const Port& port : function_.outputs)
    outputs_.emplace(port_key(port.role, port.name), i++);
  for (size_t node = 0; node < function_.nodes.size(); ++node) note_results(node);
}

void FunctionBuilder::note_results(size_t node) {
  for (const ValueId result : function_.nodes[node].results) producers_[result] = node;
}

const Node* FunctionBuilder::producer(ValueId id) const {
  return producers_[id] ? &function_.nodes[*producers_[id]] : nullptr;
}

Value FunctionBuilder::add_value(ValueInfo info) {
  check_sizes(info.type);
  producers_.emplace_back();
  function_.values.push_back(std::move(info));
  return value(static_cast<ValueId>(function_.values.size() - 1));
}

Value FunctionBuilder::placeholder(TensorType type) {
  type.contents.reset();
  return add_value({std::move(type)});
}

std::vector<Node> FunctionBuilder::take_nodes(size_t first, std::span<const Value> placeholders) {
  const auto begin = function_.nodes.begin() + static_cast<int64_t>(first);
  std::vector<Node> nodes(std::make_move_iterator(begin),
                          std::make_move_iterator(function_.nodes.end()));
  function_.nodes.resize(first);
  for (const Value placeholder : placeholders) taken_.insert(placeholder.id());
  for (const Node& node : nodes) {
    for (const ValueId result : node.results) producers_[*taken_.insert(result).first].reset();
  }
  for (const Port& port : function_.outputs) {
    if (taken_.contains(port.value))
      throw InvalidArgument("'", port.name, "' cannot change inside a branch or a loop");
  }
  return nodes;
}

void FunctionBuilder::require_visible(ValueId id) const {
  if (taken_.contains(id))
    throw InvalidArgument("a value from inside a branch or a loop is used outside it");
}

Values FunctionBuilder::values(std::span<const ValueId> ids) {
  Values found;
  found.reserve(ids.size());
  for (const ValueId id : ids) found.push_back(value(id));
  return found;
}

std::optional<Value> FunctionBuilder::find_input(Role role, const std::string& name) {
  const auto found = inputs_.find(port_key(role, name));
  if (found == inputs_.end()) return std::nullopt;
  return value(function_.inputs[found->second].value);
}

std::optional<Value> FunctionBuilder::find_output(Role role, const std::string& name) {
  const auto found = outputs_.find(port_key(role, name));
  if (found == outputs_.end()) return std::nullopt;
  return value(function_.outputs[found->second].value);
}

Value FunctionBuilder::input(Role role, const std::string& name, TensorType type) {
  if (const std::optional<Value> known = find_input(role, name)) return *known;
  type.contents.reset();
  const Value added = add_value({std::move(type)});
  inputs_.emplace(port_key(role, name), function_.inputs.size());
  function_.inputs.push_back({role, name, added.id()});
  return added;
}

void FunctionBuilder::output(Role role, const std::string& name, Value value) {
  require_visible(value.id());
  const auto [place, is_new] = outputs_.emplace(port_key(role, name), function_.outputs.size());
  if (is_new) function_.outputs.push_back({role, name});
  function_.outputs[place->second].value = value.id();
}

Value FunctionBuilder::constant(const Tensor& tensor) {
  const bool is_small = tensor.num_elements() <= kSmall;
  return add_constant({constant_type(tensor),
                       std::make_shared<const Tensor>(is_small ? tensor.contiguous() : tensor)});
}

Value FunctionBuilder::add_constant(const ValueInfo& info) {
  if (info.constant->num_elements() > kSmall || !info.constant->is_contiguous())
    return add_value(info);
  const auto [known, is_new] = small_constants_.try_emplace(constant_key(*info.constant));
  if (is_new) known->second = add_value(info).id();
  return value(known->second);
}

Value FunctionBuilder::known_constant(const TensorType& type) {
  contents_key_ = {static_cast<char>(type.dtype), static_cast<char>(type.rank())};
  for (const Size& element : *type.contents) {
    const int64_t number = element.number();
    contents_key_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  auto known = known_constants_.find(contents_key_);
  if (known == known_constants_.end())
    known = known_constants_.emplace(contents_key_, constant(contents_of(type)).id()).first;
  return value(known->second);
}

Values FunctionBuilder::emit(const Op& op, std::span<const Value> inputs,
                             const Attributes& attributes) {
  if (interceptor_) {
    if (std::optional<Values> results = interceptor_(op, inputs, attributes))
      return std::move(*results);
  }
  input_types_.resize(inputs.size());
  for (size_t i = 0; const Value input : inputs) {
    if (&input.builder() != this) throw InvalidArgument(op.name, ": mixes values of two graphs");
    require_visible(input.id());
    input_types_[i++] = input.type();
  }
  const auto infer = [&] {
    check_arity(op, inputs.size());
    return op.infer(input_types_, attributes);
  };
  Types types = with_context([&] { return op.name; }, infer);

  Values results;
  if (!types.empty() && std::ranges::all_of(types, is_known)) {
    for (const TensorType& type : types) results.push_back(known_constant(type));
    return results;
  }
  if (op.shortcut) {
    if (const std::optional<Value> simpler = op.shortcut(inputs, attributes)) return {*simpler};
  }
  if (op.chosen_body) {
    if (const Function* body = op.chosen_body(inputs[0], attributes))
      return call(*body, inputs.subspan(1));
  }
  Node node{.op = &op, .attributes = attributes, .origin = origin_};
  node.inputs.reserve(inputs.size());
  for (const Value input : inputs) node.inputs.push_back(input.id());
  for (TensorType& type : types) {
    results.push_back(add_value({std::move(type)}));
    node.results.push_back(results.back().id());
  }
  function_.nodes.push_back(std::move(node));
  note_results(function_.nodes.size() - 1);
  return results;
}

Values FunctionBuilder::call(const Function& body, std::span<const Value> arguments,
                             const std::function<Values(const Node&, const Values&)>& replace) {
  std::vector<std::optional<Value>> mapped(body.values.size());
  const auto map = [&](ValueId id) {
    if (!mapped[id]) mapped[id] = add_constant(body.values[id]);
    return *mapped[id];
  };
  for (size_t i = 0; i < body.inputs.size(); ++i) mapped[body.inputs[i].value] = arguments[i];
  Values inputs;
  for (const Node& node : body.nodes) {
    inputs.clear();
    for (const ValueId input : node.inputs) inputs.push_back(map(input));
    const Values results =
        replace ? replace(node, inputs) : emit(*node.op, inputs, node.attributes);
    for (size_t i = 0; i < results.size(); ++i) mapped[node.results[i]] = results[i];
  }
  Values outputs;
  for (const Port& output : body.outputs) outputs.push_back(map(output.value));
  return outputs;
}

bool can_have_contents(const TensorType& type) {
  return (type.dtype == DType::I64 || type.dtype == DType::I32 || type.dtype == DType::Bool) &&
         type.rank() <= 1 && type.is_concrete() && type.shape().num_elements() <= kSmall;
}

TensorType constant_type(const Tensor& tensor) {
  TensorType type = TensorType::of(tensor);
  if (can_have_contents(type)) {
    const std::vector<int64_t> numbers = tensor.to_vector<int64_t>();
    type.contents.emplace(numbers.begin(), numbers.end());
  }
  return type;
}

const Tensor* constant_of(Value value) {
  return value.builder().function().values[value.id()].constant.get();
}

Values emit_all(std::string_view op, const Values& inputs, const Attributes& attributes) {
  if (inputs.empty()) throw InvalidArgument(op, ": there are no inputs");
  return inputs.front().builder().emit(find_op(op), inputs, attributes);
}

Value emit(std::string_view op, const Values& inputs, const Attributes& attributes) {
  return emit_all(op, inputs, attributes).front();
}

Value materialize(const ValueOrNumber& operand, FunctionBuilder& builder, DType dtype) {
  if (const Value* value = std::get_if<Value>(&operand.held)) return *value;
  const int64_t* integer = std::get_if<int64_t>(&operand.held);
  const Tensor given =
      integer ? Tensor::scalar(*integer) : Tensor::scalar(std::get<double>(operand.held));
  const Tensor converted = given.cast(dtype);
  if (!is_floating(dtype) && converted.item<double>() != given.item<double>()) {
    throw InvalidArgument(dtype, " cannot hold the number ", given.item<double>());
  }
  return builder.constant(converted);
}

}  // namespace weft::internal
