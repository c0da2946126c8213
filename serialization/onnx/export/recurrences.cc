// The ops that run over time. The built-in recurrent vertices have a shorter way, in layers.cc.
#include "weft/serialization/onnx/export/recurrences.h"

#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

Wires write_recurrence(const Call& call) {
  Writer& out = call.out;
  const std::string& cell = call.attributes.text("cell");
  const int64_t units = call.type(2)[0].number();
  const auto in_order = [&](Wire x) {
    return cell == "lstm" ? reorder_gates(out, x, units, lstm_gate_order()) : x;
  };
  const int64_t rows = units * (cell == "lstm" ? 4 : cell == "gru" ? 3 : 1);
  const auto matrix = [&](Wire weight) {
    const Wire by_gate = out.transpose(weight, {1, 2, 0});
    return out.unsqueeze(in_order(out.node("Reshape", {by_gate, out.integers({rows, -1})})), {0});
  };
  // ONNX has a second bias, for the state. Only the one of a GRU's candidate must be kept apart.
  const Wire bias = call.inputs[3];
  const auto zeros = [&](int64_t count) {
    return out.constant(Tensor::zeros(DType::F32, {count}));
  };
  const Wires biases = cell == "gru" ? Wires{out.slice(bias, 0, 0, rows), zeros(2 * units),
                                             out.slice(bias, 0, rows, rows + units)}
                                     : Wires{in_order(bias), zeros(rows)};

  Wires inputs = {call.inputs[0], matrix(call.inputs[1]), matrix(call.inputs[2]),
                  out.unsqueeze(out.concatenate(biases, 0), {0}), Wire()};
  for (const Wire state : std::span(call.inputs).subspan(4))
    inputs.push_back(out.unsqueeze(state, {0}));
  const std::string_view type = cell == "lstm" ? "LSTM" : cell == "gru" ? "GRU" : "RNN";
  Wires results = write_recurrent_node(out, type, inputs, units);
  for (int64_t axis = 1; Wire& result : results)
    result = out.squeeze(result, {std::exchange(axis, 0)});
  results.push_back(out.constant(Tensor::zeros(DType::U8, {0})));
  return results;
}

}  // namespace

Wire reorder_gates(Writer& out, Wire x, int64_t units, const Integers& order) {
  Wires gates;
  for (const int64_t gate : order)
    gates.push_back(out.slice(x, 0, gate * units, (gate + 1) * units));
  return order.size() == 1 ? x : out.concatenate(gates, 0);
}

Wires write_recurrent_node(Writer& out, std::string_view type, const Wires& inputs, int64_t units,
                           Attributes attributes) {
  attributes.set("hidden_size", units);
  if (type == "GRU") attributes.set("linear_before_reset", 1);
  return out.nodes(type, inputs, std::move(attributes),
                   std::vector(type == "LSTM" ? 3 : 2, DType::F32));
}

Rules recurrence_rules() { return {{"recurrence", write_recurrence}}; }

}  // namespace weft::internal::exporting
