// The part of an LSTM that must go step by step. The inputs' share of the gates, and the gradients
// of both weights, are ordinary products over all steps at once.
//
// Inputs: that share [time, batch, 4 * units], the weight [4 * units, units], the first hidden
// state and the first cell. Results: the hidden states, the last cell, and for the gradient all
// cells and the activated gates.
#include "weft/ops/cpu/loops/lstm.h"

#include "weft/ops/families/recurrent_steps.h"
#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

Types infer_steps(const Types& inputs, const Attributes&) {
  const TensorType sequence{DType::F32, {inputs[0][0], inputs[0][1], inputs[1][1]}};
  return {sequence, like(inputs[3]), sequence, like(inputs[0])};
}

Gradients steps_gradient(const Backward& node) {
  const Values found =
      emit_all("lstm_steps_backward", {node.results[3], node.inputs[1], node.results[2],
                                       node.inputs[3], node.gradient(0), node.gradient(1)});
  return {found[0], recurrent_weight_gradient(found[0], node.inputs[2], node.results[0]), found[1],
          found[2]};
}

void run_forward(const RecurrentSteps& steps, const KernelArguments& arguments) {
  const int64_t units = steps.units;
  const int64_t state = steps.state_floats();
  float* const all_gates = steps.take_gates(arguments);
  steps.share_units(steps.length, [&](int64_t time, int64_t first, int64_t count) {
    float* const gates = all_gates + time * 4 * state;
    float* const hidden = arguments.result(0) + time * state;
    float* const cell = arguments.result(2) + time * state;
    const float* const hidden_before = time == 0 ? arguments.input(2) : hidden - state;
    const float* const cell_before = time == 0 ? arguments.input(3) : cell - state;
    // Going to and fro finds the weights that were read last still in the cache.
    const auto gate = [&](int64_t i) { return time % 2 == 0 ? i : 3 - i; };
    const auto panels = [&](int64_t i) {
      return arguments.input(1) + gate(i) * packed_floats(units, units);
    };
    for (int64_t i = 0; i < 4; ++i) {
      const Gemm product{.rows = steps.batch,
                         .depth = units,
                         .columns = units,
                         .left = {hidden_before, units},
                         .panels = panels(i),
                         .result = gates + gate(i) * units,
                         .result_step = 4 * units,
                         .accumulates = true,
                         .next_panels = panels(std::min<int64_t>(i + 1, 3)) + first * units};
      product.part(0, steps.batch, first, count).run(nullptr);
    }
    lstm_forward({steps.batch, units, count, cell_before + first, gates + first}, cell + first,
                 hidden + first);
  });
  steps.copy_state(
      steps.length == 0 ? arguments.input(3) : arguments.result(2) + (steps.length - 1) * state,
      arguments.result(1));
}

/// Inputs: the activated gates, the weight, the cells, the first cell, and the gradients of the
/// hidden states and of the last cell. Results: those of the gates, the first hidden state and the
/// first cell.
void run_backward(const RecurrentSteps& steps, const KernelArguments& arguments) {
  const int64_t units = steps.units;
  const int64_t state = steps.state_floats();
  float* const gates = steps.take_gates(arguments);
  float* const of_hidden = arguments.result(1);
  float* const of_cell = arguments.result(2);
  steps.copy_state(arguments.input(4) + (steps.length - 1) * state, of_hidden);
  steps.copy_state(arguments.input(5), of_cell);
  steps.share_units(steps.length + 1, [&](int64_t round, int64_t first, int64_t count) {
    const int64_t time = steps.length - 1 - round;
    if (time + 1 < steps.length) {
      const Gemm product{
          .rows = steps.batch,
          .depth = 4 * units,
          .columns = units,
          .left = {gates + (time + 1) * 4 * state, 4 * units},
          .panels = arguments.input(1),
          .result = of_hidden,
          .result_step = units,
          .finish = {.residual = {time < 0 ? nullptr : arguments.input(4) + time * state, units}},
          .next_panels = arguments.input(1) + first * 4 * units};
      product.part(0, steps.batch, first, count).run(nullptr);
    }
    if (time < 0) return;
    const float* const cell = arguments.input(2) + time * state;
    const float* const cell_before = time == 0 ? arguments.input(3) : cell - state;
    lstm_backward(
        {steps.batch, units, count, cell_before + first, gates + time * 4 * state + first},
        cell + first, of_hidden + first, of_cell + first);
  });
}

Kernel prepare_lstm(KernelRequest& request) {
  const RecurrentSteps steps(request, 3);
  request.inputs[1] = in_panels(request.inputs[1], 4, steps.units, steps.units, true);
  return {"weft:lstm",
          [steps](const KernelArguments& arguments) { run_forward(steps, arguments); }};
}

Kernel prepare_lstm_backward(KernelRequest& request) {
  const RecurrentSteps steps(request, 0);
  request.inputs[1] = in_panels(request.inputs[1], 1, 4 * steps.units, steps.units, false);
  return {"weft:lstm",
          [steps](const KernelArguments& arguments) { run_backward(steps, arguments); }};
}

}  // namespace

std::vector<Op> lstm_ops() {
  return {
      {.name = "lstm_steps",
       .inputs = {4},
       .infer = infer_steps,
       .gradient = steps_gradient,
       .prepare = prepare_lstm,
       .compiler_only = true},
      {.name = "lstm_steps_backward",
       .inputs = {6},
       .infer =
           [](const Types& inputs, const Attributes&) {
             return Types{like(inputs[0]), like(inputs[3]), like(inputs[3])};
           },
       .prepare = prepare_lstm_backward,
       .compiler_only = true},
  };
}

}  // namespace weft::internal
