// One layer and one direction of an LSTM, a GRU or a tanh recurrence. Where weft's own kernels come
// first, the first two become the ops of lstm.cc and gru.cc. All others become oneDNN's primitive.
//
// Inputs: x [time, batch, in], the weights [in, gates, units] and [units, gates, units], the bias,
// the states [batch, units]. Results: the outputs, the last states, a workspace for the gradient.
// The backward op takes those inputs, those results, and the gradients of all but the workspace.
#include "weft/ops/families/recurrence.h"

#include <algorithm>

#include "weft/ops/families/cell.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

Types infer_recurrence(const Types& inputs, const Attributes& attributes) {
  const Cell cell = find_cell(attributes.text("cell"));
  require_f32(inputs);
  const TensorType& x = inputs[0];
  require_rank(x, 3, 3);
  const int64_t units = inputs[2][0].number();
  const Sizes state = {x[1], units};
  const std::vector<Sizes> expected = {
      x.sizes, {x[2], cell.gates, units}, {units, cell.gates, units}, {cell.biases * units}, state,
      state};
  if (!std::ranges::equal(inputs, std::span(expected).first(cell.num_inputs()), may_equal,
                          &TensorType::sizes)) {
    throw InvalidArgument("the inputs ", inputs, " do not suit the cell '", cell.name, "'");
  }
  if (x[0] == 0 || x[2] == 0) throw InvalidArgument("the sequence is empty");
  Types results = {{DType::F32, {x[0], x[1], units}}};
  results.insert(results.end(), cell.states, {DType::F32, state});
  results.push_back({DType::U8, {0}});
  return results;
}

Values decompose_recurrence(const Values& inputs, const Attributes& attributes) {
  if (attributes.text("cell") == "tanh")
    return emit_all("recurrence_primitive", inputs, attributes);
  const auto as_matrix = [](Value weight) {
    return swap_axes(reshape(weight, {size_of(weight, 0), -1}), 0, 1);
  };
  const Value no_workspace = constant(inputs[0], Tensor::zeros(DType::U8, {0}));
  if (attributes.text("cell") == "gru") {
    const int64_t gates = 3 * inputs[2].fixed_size(0);
    const Value share = linear(inputs[0], as_matrix(inputs[1]), slice(inputs[3], 0, 0, gates));
    const Value hidden =
        emit("gru_steps", {share, as_matrix(inputs[2]), inputs[4], slice(inputs[3], 0, gates)});
    return {hidden, squeeze(slice(hidden, 0, -1), 0), no_workspace};
  }
  const Values steps = emit_all("lstm_steps", {linear(inputs[0], as_matrix(inputs[1]), inputs[3]),
                                               as_matrix(inputs[2]), inputs[4], inputs[5]});
  return {steps[0], squeeze(slice(steps[0], 0, -1), 0), steps[1], no_workspace};
}

Gradients recurrence_gradient(const Backward& node) {
  Values inputs = node.inputs;
  inputs.insert(inputs.end(), node.results.begin(), node.results.end());
  for (size_t i = 0; i + 1 < node.results.size(); ++i) inputs.push_back(node.gradient(i));
  const Values gradients = emit_all("recurrence_backward", inputs, node.attributes);
  return {gradients.begin(), gradients.end()};
}

Types infer_recurrence_backward(const Types& inputs, const Attributes& attributes) {
  return {inputs.begin(), inputs.begin() + find_cell(attributes.text("cell")).num_inputs()};
}

/// An LSTM's input weight with one more feature, which shuts the input gate and opens the forget
/// gate so far that the cell stays exactly as it is.
Value with_holding_feature(Value weight) {
  constexpr float kFar = 1e6;
  const Value gates = constant(weight, Tensor::of<float>({4, 1}, {-kFar, kFar, 0, 0}));
  const Value column = broadcast_to(gates, {4, size_of(weight, 0) / 4});
  return concatenate({weight, reshape(column, {size_of(weight, 0), 1})}, 1);
}

/// Moves each sequence's present steps to the front, where the kernel without a mask is right.
Recurrence run_masked(std::string_view cell, Value x, Value input_weight, Value state_weight,
                      Value bias, const Values& states, Value present) {
  const Value steps = size_of(x, 0);
  const Value batch = size_of(x, 1);
  const auto as_rows = [&](Value y) { return reshape(y, {steps * batch, size_of(y, 2)}); };
  const auto row_of = [&](Value step) { return step * batch + iota(batch); };
  const Value is_present = squeeze(present, 2);
  const Value so_far = emit("cumulative_sum", {cast(is_present, DType::I64)}, {{"axis", 0}});
  const Value length = squeeze(slice(so_far, 0, -1), 0);
  const Value places =
      row_of(where(is_present, so_far - 1, length + unsqueeze(iota(steps), 1) - so_far));

  x = where(present, x, 0);
  if (cell == "lstm") {
    x = concatenate({x, cast(!present, DType::F32)}, 2);
    input_weight = with_holding_feature(input_weight);
  }
  const Value zeros = broadcast_to(scalar_like(x, 0), {steps * batch, size_of(x, 2)});
  const Value packed = emit("scatter_set", {zeros, reshape(places, {steps * batch}), as_rows(x)});
  Recurrence run = run_recurrence(cell, reshape(packed, sizes_of(x)), input_weight, state_weight,
                                  bias, states, {});
  const Value hidden = as_rows(run.outputs);
  run.outputs = take(hidden, places, 0);
  run.states[0] =
      where(unsqueeze(length > 0, 1), take(hidden, row_of(maximum(length - 1, 0)), 0), states[0]);
  return run;
}

}  // namespace

std::vector<Op> recurrence_ops() {
  return {
      {.name = "recurrence",
       .inputs = {5, 6},
       .infer = infer_recurrence,
       .decompose = decompose_recurrence},
      {.name = "recurrence_primitive",
       .inputs = {5, 6},
       .infer = infer_recurrence,
       .gradient = recurrence_gradient,
       .prepare = onednn::prepare_recurrence,
       .compiler_only = true},
      {.name = "recurrence_backward",
       .inputs = {10, 13},
       .infer = infer_recurrence_backward,
       .prepare = onednn::prepare_recurrence_backward,
       .compiler_only = true},
  };
}

Recurrence run_recurrence(std::string_view cell, Value x, Value input_weight, Value state_weight,
                          Value bias, const Values& states, const std::optional<Value>& present) {
  if (present) return run_masked(cell, x, input_weight, state_weight, bias, states, *present);
  const auto by_gate = [&](Value weight) {
    return transpose(reshape(weight, {find_cell(cell).gates, -1, size_of(weight, 1)}), {2, 0, 1});
  };
  Values inputs = {x, by_gate(input_weight), by_gate(state_weight), bias};
  inputs.insert(inputs.end(), states.begin(), states.end());
  const Values results = emit_all("recurrence", inputs, {{"cell", std::string(cell)}});
  return {results[0], {results.begin() + 1, results.end() - 1}};
}

}  // namespace weft::internal
