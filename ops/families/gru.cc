// The part of a GRU that must go step by step, as lstm.cc is for an LSTM.
//
// Inputs: the inputs' share of the gates [time, batch, 3 * units], the weight [3 * units, units],
// the first hidden state, and the candidate's recurrent bias. Results: the hidden states, and for
// the gradient the activated gates and the hidden state's share of the candidate.
#include "weft/ops/cpu/loops/gru.h"

#include "weft/ops/families/recurrent_steps.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft::internal {
namespace {

Types infer_gru(const Types& inputs, const Attributes&) {
  const TensorType sequence{DType::F32, {inputs[0][0], inputs[0][1], inputs[1][1]}};
  return {sequence, like(inputs[0]), sequence};
}

Gradients gru_gradient(const Backward& node) {
  const Values found =
      emit_all("gru_steps_backward", {node.results[1], node.inputs[1], node.results[2],
                                      node.results[0], node.inputs[2], node.gradient(0)});
  const int64_t units = node.inputs[1].fixed_size(1);
  return {found[0], recurrent_weight_gradient(found[1], node.inputs[2], node.results[0]), found[2],
          sum(slice(found[1], 2, 2 * units), {0, 1})};
}

void run_gru(const RecurrentSteps& steps, const KernelArguments& arguments) {
  const int64_t units = steps.units;
  const int64_t state = steps.state_floats();
  float* const all_gates = steps.take_gates(arguments);
  steps.share_units(steps.length, [&](int64_t time, int64_t first, int64_t count) {
    float* const gates = all_gates + time * 3 * state;
    float* const hidden = arguments.result(0) + time * state;
    float* const recalled = arguments.result(2) + time * state;
    const float* const before = time == 0 ? arguments.input(2) : hidden - state;
    // Going to and fro finds the weights that were read last still in the cache.
    const auto gate = [&](int64_t i) { return time % 2 == 0 ? i : 2 - i; };
    const auto panels = [&](int64_t i) {
      return arguments.input(1) + gate(i) * packed_floats(units, units);
    };
    for (int64_t i = 0; i < 3; ++i) {
      const bool is_candidate = gate(i) == 2;
      const Gemm product{.rows = steps.batch,
                         .depth = units,
                         .columns = units,
                         .left = {before, units},
                         .panels = panels(i),
                         .result = is_candidate ? recalled : gates + gate(i) * units,
                         .result_step = is_candidate ? units : 3 * units,
                         .accumulates = !is_candidate,
                         .finish = {.bias = arguments.input(3)},
                         .next_panels = panels(std::min<int64_t>(i + 1, 2)) + first * units};
      product.part(0, steps.batch, first, count).run(nullptr);
    }
    gru_forward({steps.batch, units, count, before + first, recalled + first, gates + first},
                hidden + first);
  });
}

/// Inputs: the activated gates, the weight, the share of the candidate, the hidden states, the
/// first one, and the gradient of the hidden states. Results: those of the inputs' and of the
/// hidden state's share of the gates, and of the first hidden state.
void run_gru_backward(const RecurrentSteps& steps, const KernelArguments& arguments) {
  const int64_t units = steps.units;
  const int64_t state = steps.state_floats();
  float* const gates = steps.take_gates(arguments);
  float* const of_products = arguments.result(1);
  float* const of_hidden = arguments.result(2);
  steps.copy_state(arguments.input(5) + (steps.length - 1) * state, of_hidden);
  steps.share_units(steps.length + 1, [&](int64_t round, int64_t first, int64_t count) {
    const int64_t time = steps.length - 1 - round;
    if (round > 0) {
      const Gemm product{
          .rows = steps.batch,
          .depth = 3 * units,
          .columns = units,
          .left = {of_products + (time + 1) * 3 * state, 3 * units},
          .panels = arguments.input(1),
          .result = of_hidden,
          .result_step = units,
          .accumulates = true,
          .finish = {.residual = {time < 0 ? nullptr : arguments.input(5) + time * state, units}},
          .next_panels = arguments.input(1) + first * 3 * units};
      product.part(0, steps.batch, first, count).run(nullptr);
    }
    if (time < 0) return;
    const float* const before =
        time == 0 ? arguments.input(4) : arguments.input(3) + (time - 1) * state;
    const int64_t at = time * 3 * state + first;
    gru_backward({steps.batch, units, count, before + first,
                  arguments.input(2) + time * state + first, gates + at},
                 of_products + at, of_hidden + first);
  });
}

Kernel prepare_gru(KernelRequest& request) {
  const RecurrentSteps steps(request, 1);
  request.inputs[1] = in_panels(request.inputs[1], 3, steps.units, steps.units, true);
  return {"weft:gru", [steps](const KernelArguments& arguments) { run_gru(steps, arguments); }};
}

Kernel prepare_gru_backward(KernelRequest& request) {
  const RecurrentSteps steps(request, 0);
  request.inputs[1] = in_panels(request.inputs[1], 1, 3 * steps.units, steps.units, false);
  return {"weft:gru",
          [steps](const KernelArguments& arguments) { run_gru_backward(steps, arguments); }};
}

}  // namespace

std::vector<Op> gru_ops() {
  return {
      {.name = "gru_steps",
       .inputs = {4},
       .infer = infer_gru,
       .gradient = gru_gradient,
       .prepare = prepare_gru,
       .compiler_only = true},
      {.name = "gru_steps_backward",
       .inputs = {6},
       .infer =
           [](const Types& inputs, const Attributes&) {
             return Types{like(inputs[0]), like(inputs[0]), like(inputs[4])};
           },
       .prepare = prepare_gru_backward,
       .compiler_only = true},
  };
}

}  // namespace weft::internal
