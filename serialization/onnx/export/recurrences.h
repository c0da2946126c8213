// ONNX's three recurrent operators, for the recurrence op and for the recurrent vertices.
#pragma once

#include <string_view>

#include "weft/serialization/onnx/export/writer.h"

namespace weft::internal::exporting {

/// `x`, cut into blocks of `units` rows that are put in the given order.
Wire reorder_gates(Writer& out, Wire x, int64_t units, const Integers& order);

/// Writes "LSTM", "GRU" or "RNN", and returns all of its outputs.
Wires write_recurrent_node(Writer& out, std::string_view type, const Wires& inputs, int64_t units,
                           Attributes attributes = {});

/// Where ONNX's input, output, forget and cell gates lie among weft's.
inline Integers lstm_gate_order() { return {0, 3, 1, 2}; }

}  // namespace weft::internal::exporting
