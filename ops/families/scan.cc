// A loop over time around a function. It decomposes into one copy of the body per step, so the
// compiler differentiates and fuses it like anything else.
//
// Inputs: "sequences" sequences, the states, the invariants. The body takes one of each in that
// order, and returns the states.
#include "weft/ops/families/recurrence.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Types infer_scan(const Types& inputs, const Attributes& attributes) {
  const FunctionPointer& body = attributes.get<FunctionPointer>("body");
  const int64_t sequences = attributes.integer("sequences");
  if (!body || body->inputs.size() != inputs.size() || body->outputs.empty() || sequences < 1 ||
      sequences > std::ssize(inputs) - std::ssize(body->outputs)) {
    throw InvalidArgument("its body does not suit its ", inputs.size(), " inputs");
  }
  if (inputs[0][0] == 0) throw InvalidArgument("the sequence is empty");
  Types results = {like(inputs[sequences])};
  results[0].sizes.insert(results[0].sizes.begin(), inputs[0][0]);
  for (size_t i = 0; i < body->outputs.size(); ++i) results.push_back(like(inputs[sequences + i]));
  return results;
}

Values unroll(const Values& inputs, const Attributes& attributes) {
  const Function& body = *attributes.get<FunctionPointer>("body");
  const int64_t length = inputs[0].fixed_size(0);
  std::vector<Values> sequences;
  sequences.reserve(attributes.integer("sequences"));
  for (int64_t i = 0; i < attributes.integer("sequences"); ++i)
    sequences.push_back(split(inputs[i], 0, length));

  Values arguments = inputs;
  Values states;
  Values outputs;
  for (int64_t time = 0; time < length; ++time) {
    for (size_t i = 0; i < sequences.size(); ++i) arguments[i] = squeeze(sequences[i][time], 0);
    states = inputs[0].builder().call(body, arguments);
    for (size_t i = 0; i < states.size(); ++i) {
      Value& state = arguments[sequences.size() + i];
      if (states[i].type() != like(state.type()))
        throw InvalidArgument("its body changes the type of a state");
      state = states[i];
    }
    outputs.push_back(unsqueeze(states[0], 0));
  }
  states.insert(states.begin(), concatenate(outputs, 0));
  return states;
}

}  // namespace

std::vector<Op> scan_ops() {
  return {{.name = "scan", .inputs = {2, Op::kAny}, .infer = infer_scan, .decompose = unroll}};
}

Recurrence scan(const Values& sequences, const Values& states, const Values& invariants,
                const ScanStep& step) {
  FunctionBuilder body;
  Values inputs;
  const auto enter = [&](const Values& values, int skipped_axes) {
    Values ports;
    for (const Value value : values) {
      const Sizes& sizes = value.type().sizes;
      ports.push_back(body.input(Role::Data, join_text(inputs.size()),
                                 {value.dtype(), {sizes.begin() + skipped_axes, sizes.end()}}));
      inputs.push_back(value);
    }
    return ports;
  };
  const Values step_ports = enter(sequences, 1);
  const Values state_ports = enter(states, 0);
  for (size_t i = 0; const Value next : step(step_ports, state_ports, enter(invariants, 0))) {
    body.output(Role::Data, join_text(i++), next);
  }
  const Values results = emit_all("scan", inputs,
                                  {{"body", std::make_shared<const Function>(body.finish())},
                                   {"sequences", std::ssize(sequences)}});
  return {results[0], {results.begin() + 1, results.end()}};
}

}  // namespace weft::internal
