#include "weft/graph/vertices/cell.h"

#include "weft/graph/vertices/layers.h"
#include "weft/ops/control.h"

namespace weft {

using namespace internal;

VertexResults run_cell(VertexContext& context, Value x, Value initial, const CellFunction& cell) {
  if (!cell) throw InvalidArgument("it has no cell");
  require_rank(x.type(), 2);
  require_rank(initial.type(), 1);
  SizeList sizes = sizes_of(initial);
  sizes[0] = size_of(x, 0);
  const Value start = context.carried("state", expect_sizes(initial, sizes, "the initial state"));
  Values sequences = {swap_axes(fill_masked(x), 0, 1)};
  if (x.mask()) sequences.push_back(swap_axes(mask_or_ones(x), 0, 1));
  const Values results =
      scan_steps(sequences, {start}, [&](const Values& steps, const Values& states) {
        const CellStep step = cell(context, steps[0], states[0]);
        const Value next =
            x.mask() ? where(spread_mask(steps[1], step.state), step.state, states[0]) : step.state;
        return ScannedStep{{next}, {step.output}};
      });
  context.carry_on("state", results[0]);
  const Value outputs = fill_masked(swap_axes(results[1], 0, 1).with_mask(x.mask()));
  return {{"output", outputs.with_mask(x.mask())}, {"last", results[0].with_mask({})}};
}

VertexResults RecurrentCell::build(VertexContext& context, Value x) const {
  require_count("units", units);
  require_rank(x.type(), 2);
  return build(context, x, broadcast_to(constant(x, Tensor::scalar(0.0F)), {size_of(x, 0), units}));
}

VertexResults RecurrentCell::build(VertexContext& context, Value x, Value initial) const {
  return run_cell(context, x, initial, cell);
}

}  // namespace weft
