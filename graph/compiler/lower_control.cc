// ops/families/control.cc describes the ops that this reads and makes.
#include <algorithm>

#include "weft/graph/compiler/passes.h"
#include "weft/ops/families/scan.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// A body under construction. Its ports have no names of sizes, which may stand for 1 here.
class Body {
 public:
  Body(const Node& node, const CompileOptions& options) : options_(options) {
    builder.set_origin(node.origin);
  }

  Value port(const TensorType& type) {
    return builder.input(Role::Data, join_text(builder.function().inputs.size()),
                         with_numbers_only(type));
  }

  /// The same value inside: a port, unless it is a constant.
  Value enter(Value outer, const TensorType& type) {
    const Tensor* const known = constant_of(outer);
    return known != nullptr ? builder.constant(*known) : port(type);
  }

  Function finish(const Values& results) {
    for (size_t i = 0; i < results.size(); ++i)
      builder.output(Role::Data, join_text(i), results[i]);
    Function body = lower_control(simplify(builder.finish(), options_), options_);
    if (options_.fold_scales) body = simplify(fold_scales(body), options_);
    return options_.recognize ? simplify(recognize(body, false), options_) : body;
  }

  FunctionBuilder builder;

 private:
  const CompileOptions& options_;
};

Values without_constants(std::span<const Value> values) {
  Values rest;
  std::ranges::remove_copy_if(values, std::back_inserter(rest), constant_of);
  return rest;
}

Values lower_if(const Node& node, const Values& inputs, const CompileOptions& options) {
  Attributes attributes;
  for (const char* name : {"then", "else"}) {
    const Function& branch = body_of(node.attributes, name);
    Body body(node, options);
    Values arguments;
    for (const Port& port : branch.inputs)
      arguments.push_back(body.enter(inputs[1 + arguments.size()], branch.type(port.value)));
    attributes.set(
        name, std::make_shared<const Function>(body.finish(body.builder.call(branch, arguments))));
  }
  Values rest = without_constants(std::span(inputs).subspan(1));
  rest.insert(rest.begin(), inputs[0]);
  return emit_all("if", rest, attributes);
}

struct Rounds {
  Value most;
  Value condition;
  Values carried;
  Values captured;
  /// Its outputs after the carried ones have a first axis of size 1.
  Function body;
  bool is_scan = false;
};

/// What a round adds to a carried value that it only appends to. Gathering those parts spares each
/// round a copy of the whole, and a plan for its new size.
std::optional<ValueId> appended_part(const Function& body, size_t carried,
                                     const std::vector<int>& uses) {
  const ValueId before = body.inputs[1 + carried].value;
  const ValueId after = body.outputs[1 + carried].value;
  if (uses[before] != 1 || uses[after] != 1) return std::nullopt;
  for (const Node& node : body.nodes) {
    if (node.op->name == "concatenate" && node.results[0] == after && node.inputs.size() == 2 &&
        node.inputs[0] == before && axis_attribute(node.attributes, body.type(after).rank()) == 0)
      return node.inputs[1];
  }
  return std::nullopt;
}

Value no_rows(Value neighbour, const TensorType& type) {
  AxisVector sizes;
  for (const Size& size : type.sizes) sizes.push_back(size.is_number() ? size.number() : 0);
  return constant(neighbour, Tensor::zeros(type.dtype, Shape(sizes).with_size(0, 0)));
}

/// The last carried values, and then the stacked outputs.
Values emit_repeat(const Rounds& rounds) {
  const Function& old = rounds.body;
  const std::vector<int> uses = count_uses(old);
  Function body = old;
  body.inputs.resize(1);
  body.outputs.resize(1);
  Values inputs = {rounds.most, rounds.condition};
  // For each result of the new node, its position among the old results.
  std::vector<size_t> places;
  std::vector<std::optional<ValueId>> parts(old.outputs.size() - 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = i < rounds.carried.size() ? appended_part(old, i, uses) : old.outputs[1 + i].value;
    if (parts[i]) continue;
    body.inputs.push_back(old.inputs[1 + i]);
    body.outputs.push_back(old.outputs[1 + i]);
    inputs.push_back(rounds.carried[places.emplace_back(i)]);
  }
  const int64_t carried = std::ssize(places);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i]) continue;
    body.outputs.push_back({Role::Data, old.outputs[1 + i].name, *parts[i]});
    inputs.push_back(i < rounds.carried.size() ? rounds.carried[i]
                                               : no_rows(rounds.most, old.type(*parts[i])));
    places.push_back(i);
  }
  body.inputs.insert(body.inputs.end(), old.inputs.end() - std::ssize(rounds.captured),
                     old.inputs.end());
  inputs.insert(inputs.end(), rounds.captured.begin(), rounds.captured.end());
  const Values made = emit_all("repeat", inputs,
                               {{"body", std::make_shared<const Function>(prune(std::move(body)))},
                                {"carried", carried},
                                {"is_scan", int64_t{rounds.is_scan}}});
  Values results = made;
  for (size_t i = 0; i < made.size(); ++i) results[places[i]] = made[i];
  return results;
}

Values lower_loop(const Node& node, const Values& inputs, const CompileOptions& options) {
  const Function& old = body_of(node.attributes);
  const int64_t carried = node.attributes.integer("carried");
  Body body(node, options);
  Values arguments;
  for (const Port& port : old.inputs) {
    const TensorType& type = old.type(port.value);
    arguments.push_back(std::ssize(arguments) <= carried
                            ? body.port(type)
                            : body.enter(inputs[1 + arguments.size()], type));
  }
  Values results = body.builder.call(old, arguments);
  for (Value& output : std::span(results).subspan(1 + carried)) output = unsqueeze(output, 0);
  return emit_repeat(
      {inputs[0], inputs[1], Values(inputs.begin() + 2, inputs.begin() + 2 + carried),
       without_constants(std::span(inputs).subspan(2 + carried)), body.finish(results)});
}

Values lower_scan(const Node& node, const Values& inputs, const CompileOptions& options) {
  const ScanForm form(node.attributes, inputs.size());
  const auto states = std::span(inputs).subspan(form.sequences, form.states);
  Body body(node, options);
  const Value round = body.port({DType::I64});
  Values arguments = inputs;
  for (size_t i = 0; i < states.size(); ++i)
    arguments[form.sequences + i] = body.port(states[i].type());
  const Value length = size_of(inputs[0], 0);
  Values captured;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_sequence = i < form.sequences;
    if (!is_sequence && i < form.sequences + form.states) continue;
    Value outer = inputs[i];
    if (is_sequence && constant_of(outer) == nullptr) {
      SizeList sizes = sizes_of(outer);
      sizes[0] = length;
      outer = expect_sizes(outer, sizes, "a sequence");
    }
    arguments[i] = body.enter(captured.emplace_back(outer), outer.type());
    if (is_sequence) arguments[i] = take(arguments[i], round, 0);
  }
  Values results = form.step(body.builder, arguments);
  for (Value& output : std::span(results).subspan(form.states)) output = unsqueeze(output, 0);
  results.insert(results.begin(), constant(round, Tensor::scalar(true)));
  results = emit_repeat({length, constant(length, Tensor::scalar(true)),
                         Values(states.begin(), states.end()), without_constants(captured),
                         body.finish(results), true});
  // These checks and reshapes also bring back what was known of the sizes.
  for (size_t i = 0; i < results.size(); ++i) {
    SizeList sizes = sizes_of(i < states.size() ? states[i] : results[i]);
    if (i >= states.size()) sizes[0] = length;
    results[i] = reshape(expect_sizes(results[i], sizes, "a result of the scan"), sizes);
  }
  std::ranges::rotate(results, results.begin() + std::ssize(states));
  return results;
}

}  // namespace

Function lower_control(Function function, const CompileOptions& options) {
  const auto has_body = [](const Node& node) {
    return node.op->is_control || node.op->name == "scan";
  };
  if (std::ranges::none_of(function.nodes, has_body)) return function;
  return prune(
      rewrite(function, [&](FunctionBuilder& builder, const Node& node, const Values& inputs) {
        const std::string_view op = node.op->name;
        return op == "if"     ? lower_if(node, inputs, options)
               : op == "loop" ? lower_loop(node, inputs, options)
               : op == "scan" ? lower_scan(node, inputs, options)
                              : builder.emit(*node.op, inputs, node.attributes);
      }));
}

}  // namespace weft::internal
