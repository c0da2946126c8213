#include "weft/graph/vertices/sequence.h"

#include <cmath>

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

namespace {

/// For each example of `x`, the steps at `positions` [batch, count].
Value take_steps(Value x, Value positions) {
  const Value rows = unsqueeze(iota(size_of(x, 0)) * size_of(x, 1), 1) + positions;
  return take(reshape(x, {size_of(x, 0) * size_of(x, 1), size_of(x, 2)}), rows, 0);
}

/// For each step, how many steps up to and including it are present: f32 [batch, time].
Value count_so_far(Value x) {
  const Value steps = iota(size_of(x, 1));
  return matmul(cast(mask_or_ones(x), DType::F32), cast(unsqueeze(steps, 1) <= steps, DType::F32));
}

/// The features of `x` for each position, computed in double since the angles grow with it.
Value sinusoids(Value x, Value positions) {
  const Value features = iota(size_of(x, 2));
  const Value pairs = features / 2 * 2;
  const Value rates = exp(cast(pairs, DType::F64) * (-std::log(10000.0) / x.fixed_size(2)));
  const Value angles = unsqueeze(cast(positions, DType::F64), -1) * rates;
  return cast(where(equal(features, pairs), sin(angles), cos(angles)), x.dtype());
}

}  // namespace

Value Masked::build(VertexContext&, Value x, Value mask) const {
  require_rank(x.type(), 2);
  Value present = cast(expect_sizes(mask, {size_of(x, 0), size_of(x, 1)}, "the mask"), DType::Bool);
  if (x.mask()) present = present & *x.mask();
  return fill_masked(x.with_mask(present)).with_mask(present);
}

Value DropMask::build(VertexContext&, Value x) const { return fill_masked(x).with_mask({}); }

Value LastTimeStep::build(VertexContext& context, Value x) const {
  require_sequence(x);
  if (!x.mask()) return squeeze(slice(x, 1, -1), 1);
  const Value last = max(where(mask_or_ones(x), iota(size_of(x, 1)), 0), {1}, true);
  const Value any_present = max(cast(mask_or_ones(x), DType::I64), {1}, true) > 0;
  const Value zeros = broadcast_to(scalar_like(x, 0), {size_of(x, 0), size_of(x, 2)});
  const Value result =
      where(any_present, squeeze(take_steps(x, last), 1), context.carried("last", zeros));
  context.carry_on("last", result);
  return result.with_mask({});
}

Value DuplicateToTimeSeries::build(VertexContext&, Value x, Value sequence) const {
  require_rank(x.type(), 2, 2);
  require_rank(sequence.type(), 2);
  return broadcast_to(unsqueeze(x, 1), {size_of(sequence, 0), size_of(sequence, 1), 1})
      .with_mask(sequence.mask());
}

Value ReverseTimeSeries::build(VertexContext& context, Value x) const {
  require_sequence(x);
  context.require_whole_sequence();
  if (!x.mask()) return flip(x, 1);
  // The k-th present step of n reads the (n + 1 - k)-th, whose position is the number of steps
  // that have a smaller count.
  const Value counts = count_so_far(x);
  const Value wanted = slice(counts, 1, -1) + 1 - counts;
  const Value earlier = sum(cast(unsqueeze(counts, 1) < unsqueeze(wanted, 2), DType::F32), {2});
  const Value positions = cast(where(*x.mask(), earlier, 0), DType::I64);
  return fill_masked(take_steps(x, positions).with_mask(x.mask())).with_mask(x.mask());
}

Value Positions::build(VertexContext& context, Value x) const {
  require_rank(x.type(), 2);
  if (padding) {
    require_rank(x.type(), 2, 2);
    require_count("padding + 1", std::min<int64_t>(*padding, INT64_MAX - 1) + 1);
    context.require_whole_sequence();
    const Value is_token = cast(not_equal(x, *padding), DType::F32);
    return cast(cumsum(is_token, 1) * is_token, DType::I64) + *padding;
  }
  const Value steps = iota(size_of(x, 1));
  const Value earlier =
      context.carried("count", broadcast_to(scalar_like(steps, 0), {size_of(x, 0), 1}));
  if (x.mask()) {
    const Value counts = earlier + cast(count_so_far(x), DType::I64);
    context.carry_on("count", slice(counts, 1, -1));
    return maximum(counts - 1, 0);
  }
  context.carry_on("count", earlier + size_of(x, 1));
  return earlier + steps;
}

Value ClassToken::build(VertexContext& context, Value x) const {
  require_sequence(x);
  refuse_mask(x);
  context.require_whole_sequence();
  const Value token = context.parameter("weight", {x.fixed_size(2)}, Initializer::normal(0, 0.02));
  return concatenate({broadcast_to(token, {size_of(x, 0), 1, 1}), x}, 1);
}

Value PositionalEncoding::build(VertexContext& context, Value x) const {
  require_sequence(x);
  std::optional<Value> weight;
  if (learned_length) {
    require_count("learned_length", *learned_length);
    weight = context.parameter("weight", {*learned_length, x.fixed_size(2)},
                               Initializer::normal(0, 0.02));
  }
  // Positions count the steps that are present, so padding in front changes nothing either.
  const Value steps = iota(size_of(x, 1));
  const Value counts = x.mask() ? cast(count_so_far(x), DType::I64) : unsqueeze(steps + 1, 0);
  const Value none = broadcast_to(scalar_like(steps, 0), {size_of(x, 0), 1});
  const Value earlier = context.carried("position", none);
  context.carry_on("position", earlier + slice(counts, 1, -1));
  if (earlier.id() != none.id()) {
    const Value positions = maximum(earlier + counts - 1, 0);
    return x + (weight ? emit("take", {*weight, positions}, {{"axis", 0}, {"noun", "the position"}})
                       : sinusoids(x, positions));
  }
  const Value table =
      !weight ? sinusoids(x, steps)
              : expect_sizes(slice(*weight, 0, 0, size_of(x, 1)), {size_of(x, 1), size_of(x, 2)},
                             "the table of positions, which has only learned_length rows,");
  return x + (x.mask() ? take(table, maximum(counts - 1, 0), 0) : table);
}

}  // namespace weft
