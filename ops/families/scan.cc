// A loop over the rows of sequences. Inference runs it as a loop. For training it decomposes into
// one copy of the body per step, so the compiler differentiates and fuses it like anything else.
//
// Inputs: "sequences" sequences, the states, the invariants. The body takes one of each in that
// order. It returns the states and then so many "outputs"; without that attribute, the first state
// is also the one output. Results: the stacked outputs, the last states.
#include "weft/ops/families/scan.h"

#include <algorithm>

#include "weft/ops/control.h"
#include "weft/ops/families/recurrence.h"
#include "weft/ops/ir/passage.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Types infer_scan(const Types& inputs, const Attributes& attributes) {
  const ScanForm form(attributes, inputs.size());
  Size length;
  FunctionBuilder trial;
  Values arguments;
  for (TensorType type : inputs) {
    if (arguments.size() < form.sequences) {
      const std::optional<Size> both = unify(length, type[0]);
      if (!both) throw InvalidArgument("its sequences have ", length, " and ", type[0], " rows");
      length = *both;
      type.sizes.erase(type.sizes.begin());
    }
    arguments.push_back(trial.placeholder(type));
  }
  if (length == 0) throw InvalidArgument("the sequence is empty");
  const Values made = form.step(trial, arguments);
  Types results;
  for (const Value output : std::span(made).subspan(form.states)) {
    Sizes& sizes = results.emplace_back(like(output.type())).sizes;
    sizes.insert(sizes.begin(), length);
  }
  for (size_t i = 0; i < form.states; ++i) results.push_back(like(inputs[form.sequences + i]));
  return results;
}

Values unroll(const Values& inputs, const Attributes& attributes) {
  const ScanForm form(attributes, inputs.size());
  const int64_t length = inputs[0].fixed_size(0);
  std::vector<Values> sequences(form.sequences);
  for (size_t i = 0; i < form.sequences; ++i) sequences[i] = split(inputs[i], 0, length);

  Values arguments = inputs;
  const std::span states = std::span(arguments).subspan(form.sequences, form.states);
  std::vector<Values> outputs(form.outputs);
  for (int64_t time = 0; time < length; ++time) {
    for (size_t i = 0; i < form.sequences; ++i) arguments[i] = squeeze(sequences[i][time], 0);
    const Values made = form.step(inputs[0].builder(), arguments);
    std::copy_n(made.begin(), form.states, states.begin());
    for (size_t i = 0; i < form.outputs; ++i)
      outputs[i].push_back(unsqueeze(made[form.states + i], 0));
  }
  Values results;
  for (const Values& rows : outputs) results.push_back(concatenate(rows, 0));
  results.insert(results.end(), states.begin(), states.end());
  return results;
}

}  // namespace

ScanForm::ScanForm(const Attributes& attributes, size_t num_inputs)
    : body(body_of(attributes)), sequences(attributes.integer("sequences")) {
  const size_t own = attributes.contains("outputs") ? attributes.integer("outputs") : 0;
  states = body.outputs.size() - own;
  outputs = attributes.contains("outputs") ? own : 1;
  if (body.inputs.size() != num_inputs || body.outputs.empty() || own > body.outputs.size() ||
      sequences < 1 || sequences > num_inputs || states > num_inputs - sequences) {
    throw InvalidArgument("its body does not suit its ", num_inputs, " inputs");
  }
}

Values ScanForm::step(FunctionBuilder& builder, const Values& arguments) const {
  Values made = builder.call(body, arguments);
  for (size_t i = 0; i < states; ++i) {
    const TensorType& state = arguments[sequences + i].type();
    if (made[i].dtype() != state.dtype || !may_equal(made[i].type().sizes, state.sizes))
      throw InvalidArgument("its body makes ", like(made[i].type()), " of the state ", like(state));
  }
  if (made.size() < states + outputs) made.push_back(made[0]);
  return made;
}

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

namespace weft {

using internal::Values;

Values scan_steps(const Values& sequences, const Values& states,
                  const std::function<ScannedStep(const Values&, const Values&)>& body) {
  if (sequences.empty()) throw InvalidArgument("a scan needs a sequence");
  // The steps' numbers let each draw other random numbers.
  Values inputs = {iota(size_of(sequences[0], 0))};
  inputs.insert(inputs.end(), sequences.begin(), sequences.end());
  const int64_t rows = std::ssize(inputs);
  inputs.insert(inputs.end(), states.begin(), states.end());
  internal::Types types;
  for (const Value input : inputs) {
    TensorType type = input.type();
    if (std::ssize(types) < rows) {
      internal::require_rank(type, 1);
      type.sizes.erase(type.sizes.begin());
    }
    types.push_back(type);
  }
  const auto passage = internal::Passage::record(inputs[0].builder(), types, [&](const Values& in) {
    ScannedStep step = body({in.begin() + 1, in.begin() + rows}, {in.begin() + rows, in.end()});
    if (step.states.size() != states.size())
      throw InvalidArgument("a scan takes ", states.size(), " states, but gives ",
                            step.states.size());
    step.states.insert(step.states.end(), step.outputs.begin(), step.outputs.end());
    return step.states;
  });
  Values captured;
  passage.capture(captured);
  inputs.insert(inputs.end(), captured.begin(), captured.end());
  const int64_t outputs = std::ssize(passage.results) - std::ssize(states);
  Values results = internal::emit_all(
      "scan", inputs,
      {{"body", passage.close(captured, true)}, {"sequences", rows}, {"outputs", outputs}});
  std::ranges::rotate(results, results.begin() + outputs);
  return results;
}

}  // namespace weft
