// How a mask passes from the inputs of a vertex to its result.
#include "weft/graph/vertex_context.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

/// Whether `result` still has the batch and time axes of `input`.
bool keeps_steps(Value result, Value input) {
  if (result.rank() < 2) return false;
  const Sizes before = {input.type()[0], input.type()[1]};
  const Sizes after = {result.type()[0], result.type()[1]};
  if (result.rank() == input.rank()) return internal::may_equal(before, after);
  if (before == after && result.rank() < input.rank() && input.type()[2] == before[1]) {
    throw InvalidArgument("axis 1 of its result ", result.type(),
                          " could be steps or features; say which with with_mask");
  }
  return before == after;
}

}  // namespace

Value detail::inherit_masks(Value result, std::span<const Value> inputs) {
  if (!result.inherits_mask()) return result;
  std::optional<Value> mask;
  for (const Value input : inputs) {
    if (!input.mask() || !keeps_steps(result, input)) continue;
    const bool is_another = mask && mask->id() != input.mask()->id();
    mask = is_another ? *mask | *input.mask() : input.mask();
  }
  return mask ? result.with_mask(mask) : result;
}

}  // namespace weft
