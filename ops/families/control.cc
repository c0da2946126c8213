// Branches and loops. A Program runs their bodies as plans of their own.
//
// if (condition, captured...): "then" and "else" take the captured values.
// loop (most rounds, condition, carried..., captured...): "body" takes the round's number and the
//   inputs after the condition. It gives a condition, the "carried" values and outputs to stack.
// repeat: the form that inference runs. Between the carried and the captured values stands a start
//   for each output, to which the rounds' outputs are joined along axis 0.
#include "weft/ops/control.h"

#include <algorithm>

#include "weft/ops/ir/evaluate.h"
#include "weft/ops/ir/passage.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {
namespace {

void require_scalar(const TensorType& type, DType dtype) {
  if (type.dtype != dtype || type.rank() != 0) throw InvalidArgument(type, " is not one ", dtype);
}

void require_ports(const Function& body, std::span<const TensorType> arguments) {
  const auto suits = [&](const Port& port, const TensorType& argument) {
    const TensorType& type = body.type(port.value);
    return type.dtype == argument.dtype && type.rank() == argument.rank();
  };
  if (!std::ranges::equal(body.inputs, arguments, suits))
    throw InvalidArgument("its body does not suit the inputs ", arguments);
}

Types output_types(const Function& body) {
  Types types;
  for (const Port& port : body.outputs) types.push_back(with_numbers_only(body.type(port.value)));
  return types;
}

/// The type of a value that is either of two.
TensorType either(TensorType one, const TensorType& other) {
  if (one.dtype != other.dtype || one.rank() != other.rank()) {
    throw InvalidArgument("a value is ", like(one), " on one path and ", like(other),
                          " on another, but only its sizes may differ");
  }
  for (int axis = 0; axis < one.rank(); ++axis) {
    if (one[axis] != other[axis]) one.sizes[axis] = {};
  }
  return like(one);
}

Types infer_if(const Types& inputs, const Attributes& attributes) {
  require_scalar(inputs[0], DType::Bool);
  for (const char* branch : {"then", "else"})
    require_ports(body_of(attributes, branch), std::span(inputs).subspan(1));
  Types results = output_types(body_of(attributes, "then"));
  const Types others = output_types(body_of(attributes, "else"));
  if (results.size() != others.size() || results.empty())
    throw InvalidArgument("its branches have ", results.size(), " and ", others.size(), " results");
  std::ranges::transform(results, others, results.begin(), either);
  return results;
}

const Function* known_branch(Value condition, const Attributes& attributes) {
  const std::optional<Tensor> known = evaluate(condition);
  return known ? &body_of(attributes, known->item<bool>() ? "then" : "else") : nullptr;
}

Types infer_rounds(const Types& inputs, const Attributes& attributes, bool has_starts) {
  require_scalar(inputs[0], DType::I64);
  require_scalar(inputs[1], DType::Bool);
  const Function& body = body_of(attributes);
  const int64_t carried = attributes.integer("carried");
  Types results = output_types(body);
  const int64_t given = has_starts ? std::ssize(results) - 1 : carried;
  if (carried < 0 || carried >= std::ssize(results) || given > std::ssize(inputs) - 2 ||
      results.size() < 2) {
    throw InvalidArgument("its body does not suit ", carried, " carried values");
  }
  Types arguments = {inputs[0]};
  arguments.insert(arguments.end(), inputs.begin() + 2, inputs.begin() + 2 + carried);
  arguments.insert(arguments.end(), inputs.begin() + 2 + given, inputs.end());
  require_ports(body, arguments);
  require_scalar(results[0], DType::Bool);
  results.erase(results.begin());
  for (int64_t i = 0; TensorType& result : results) {
    if (i < carried) {
      result = either(result, inputs[2 + i++]);
    } else if (has_starts) {
      result.sizes[0] = {};
    } else {
      result.sizes.insert(result.sizes.begin(), Size());
    }
  }
  return results;
}

/// Empty along every axis, as exporters write "nothing yet" whatever is to come.
bool is_blank(const TensorType& type) {
  return type.rank() > 0 && std::ranges::count(type.sizes, Size(0)) == type.rank();
}

/// Makes a blank value an empty one in the form of `other`. Returns whether that changed it.
bool take_form(Value& value, const TensorType& other) {
  if (!is_blank(value.type()) || other.rank() == 0) return false;
  AxisVector sizes = {0};
  for (int axis = 1; axis < other.rank(); ++axis)
    sizes.push_back(other[axis].is_number() ? other[axis].number() : 0);
  if (shape_of(value) == Shape(sizes)) return false;
  value = constant(value, Tensor::zeros(value.dtype(), Shape(sizes)));
  return true;
}

Value one_bool(Value condition) { return reshape(condition, {}); }

}  // namespace

std::vector<Op> control_ops() {
  const auto rounds = [](std::string_view name, bool has_starts) -> Op {
    return {.name = name,
            .inputs = {2, Op::kAny},
            .infer =
                [=](const Types& inputs, const Attributes& attributes) {
                  return infer_rounds(inputs, attributes, has_starts);
                },
            .is_control = true,
            .compiler_only = has_starts};
  };
  return {{.name = "if",
           .inputs = {1, Op::kAny},
           .infer = infer_if,
           .chosen_body = known_branch,
           .is_control = true},
          rounds("loop", false),
          rounds("repeat", true)};
}

}  // namespace internal

using internal::Passage;
using internal::Values;

Values if_else(Value condition, const std::function<Values()>& chosen,
               const std::function<Values()>& otherwise) {
  Values inputs = {internal::one_bool(condition)};
  Passage first = Passage::record(condition.builder(), {}, [&](const Values&) { return chosen(); });
  Passage second =
      Passage::record(condition.builder(), {}, [&](const Values&) { return otherwise(); });
  for (size_t i = 0; i < std::min(first.results.size(), second.results.size()); ++i) {
    if (!internal::take_form(first.results[i], second.results[i].type()))
      internal::take_form(second.results[i], first.results[i].type());
  }
  Values captured;
  first.capture(captured);
  second.capture(captured);
  inputs.insert(inputs.end(), captured.begin(), captured.end());
  return internal::emit_all(
      "if", inputs,
      {{"then", first.close(captured, false)}, {"else", second.close(captured, false)}});
}

Values while_loop(const ValueOrNumber& most_rounds, Value condition, const Values& carried,
                  const std::function<LoopRound(Value, const Values&)>& body) {
  Values inputs = {internal::materialize(most_rounds, condition.builder(), DType::I64),
                   internal::one_bool(condition)};
  inputs.insert(inputs.end(), carried.begin(), carried.end());
  internal::Types types = {{DType::I64}};
  for (const Value value : carried) types.push_back(internal::like(value.type()));
  const auto fill = [&](const Values& parameters) {
    const LoopRound round = body(parameters[0], {parameters.begin() + 1, parameters.end()});
    if (round.carried.size() != carried.size()) {
      throw InvalidArgument("a loop takes ", carried.size(), " carried values, but gives ",
                            round.carried.size());
    }
    Values results = {internal::one_bool(round.goes_on)};
    results.insert(results.end(), round.carried.begin(), round.carried.end());
    results.insert(results.end(), round.outputs.begin(), round.outputs.end());
    return results;
  };
  // The sizes that a round changes are opened, until the body gives what it takes.
  for (bool is_first = true;; is_first = false) {
    const Passage passage = Passage::record(condition.builder(), types, fill);
    const internal::Types assumed = types;
    for (size_t i = 1; i < types.size(); ++i) {
      const TensorType& next = passage.results[i].type();
      if (is_first && internal::take_form(inputs[i + 1], next))
        types[i] = internal::like(inputs[i + 1].type());
      types[i] = internal::either(types[i], next);
    }
    if (types != assumed) continue;
    Values captured;
    passage.capture(captured);
    inputs.insert(inputs.end(), captured.begin(), captured.end());
    return internal::emit_all(
        "loop", inputs,
        {{"body", passage.close(captured, true)}, {"carried", std::ssize(carried)}});
  }
}

}  // namespace weft
