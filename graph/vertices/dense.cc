#include "weft/graph/vertices/dense.h"

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

Value Dense::build(VertexContext& context, Value x) const {
  require_count("units", units);
  require_rank(x.type(), 2);
  if (x.rank() > 3 && !any_rank) {
    throw InvalidArgument(
        "it takes [batch,features] or [batch,time,features]; add a Flatten vertex, "
        "or set any_rank to work on the last axis");
  }
  const Value weight = context.parameter("weight", {units, x.fixed_size(-1)}, initializer);
  return apply_activation(
      context, linear(x, weight, declare_bias(context, bias, units, weight, initializer)),
      activation);
}

Value Embedding::build(VertexContext& context, Value indices) const {
  require_count("count", count);
  require_count("units", units);
  return take(context.parameter("weight", {count, units}, initializer), fill_masked(indices), 0);
}

Value CategoryEmbedding::build(VertexContext& context, Value x) const {
  require_rank(x.type(), 2, 2);
  if (position < 0 || position >= x.fixed_size(1))
    throw InvalidArgument("there is no feature ", position, " among ", x.fixed_size(1));
  const Value indices = cast(squeeze(slice(x, 1, position, position + 1), 1), DType::I64);
  return Embedding{count, units, Initializer::normal(0, 0.05)}.build(context, indices);
}

Value ActivationVertex::build(VertexContext& context, Value x) const {
  return alpha ? activate(x, activation, alpha) : apply_activation(context, x, activation);
}

Value PRelu::build(VertexContext& context, Value x) const {
  const int axis = feature_axis(x);
  const Value slope = context.parameter("weight", {shared ? 1 : x.fixed_size(axis)},
                                        Initializer::constant(initial_slope));
  return where(x > 0, x, x * along_axis(slope, x, axis));
}

Value Dropout::build(VertexContext& context, Value x) const {
  require_below_one("rate", rate);
  if (!context.training() || rate == 0) return x;
  SizeList sizes = sizes_of(x);
  for (int axis = 1; whole_channels && axis < x.rank(); ++axis) {
    if (axis != feature_axis(x)) sizes[axis] = 1;
  }
  return where(context.random_uniform(sizes) < rate, 0, x * (1 / (1 - rate)));
}

}  // namespace weft
