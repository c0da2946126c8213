// A recurrence with a cell of your own.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "weft/graph/vertex.h"

namespace weft {

/// What a cell gives for one step. A single Value is both.
struct CellStep {
  CellStep(Value both) : output(both), state(both) {}
  CellStep(Value shown, Value next) : output(shown), state(next) {}

  Value output;
  /// In the shape of the state that it was given.
  Value state;
};

/// Takes one step of the sequence, [batch, ...], and the state so far, [batch, ...]. The parameters
/// that it declares serve all steps. For several states, `split` one and `concatenate` it again.
using CellFunction = std::function<CellStep(VertexContext&, Value x, Value state)>;

/// For use in a vertex: runs `cell` along the time axis of `x`, [batch, time, ...], which may have
/// any length. The cell may read the vertex's other values, as attention does. The results are its
/// outputs, [batch, time, ...], and "last", the final state. A masked step keeps the state and
/// gives zeros, and a sequence may arrive in pieces.
VertexResults run_cell(VertexContext& context, Value x, Value initial, const CellFunction& cell);

/// `run_cell` as a vertex. The state starts as zeros [batch, units], or as a second input.
struct RecurrentCell {
  static constexpr std::string_view kType = "weft.RecurrentCell";
  int64_t units = 0;
  CellFunction cell;

  void fields(auto& visit) { visit("units", units); }
  VertexResults build(VertexContext& context, Value x) const;
  VertexResults build(VertexContext& context, Value x, Value initial) const;
};

}  // namespace weft
