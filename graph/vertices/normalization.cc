#include "weft/graph/vertices/normalization.h"

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

namespace {

struct Affine {
  Affine(VertexContext& context, int64_t channels)
      : weight(context.parameter("weight", {channels}, Initializer::constant(1))),
        bias(context.parameter("bias", {channels}, Initializer::constant(0))) {}

  Value weight;
  Value bias;
};

int checked_channel_axis(Value x, double epsilon) {
  require_rank(x.type(), 2);
  require_epsilon({{"epsilon", epsilon}});
  return feature_axis(x);
}

Value move_axis(Value x, int from, int to) { return from == to ? x : swap_axes(x, from, to); }

/// Statistics over `axes`, which are kept, of the elements where `present` is 1.
struct MaskedMoments {
  MaskedMoments(Value x, Value present, const std::vector<int64_t>& axes)
      : count(sum(broadcast_to(present, sizes_of(x)), axes, true)),
        mean(sum(x * present, axes, true) / maximum(count, 1)),
        variance(sum(square(x - mean) * present, axes, true) / maximum(count, 1)) {}

  Value count;
  Value mean;
  Value variance;
};

/// For `x` [batch, channels, time] and `present` [batch, 1, time].
BatchNormalized masked_batch_norm(const BatchNorm& norm, Value x, Value present,
                                  const Affine& affine, const ChannelStatistics& running) {
  const MaskedMoments moments(x, present, {0, 2});
  const Value count = reshape(moments.count, {-1});
  const Value usable = count > 1;
  const Value mean = where(usable, reshape(moments.mean, {-1}), running.mean);
  const Value variance = where(usable, reshape(moments.variance, {-1}), running.variance);
  const Value unbiased = variance * where(usable, count / maximum(count - 1, 1), 1);
  return {batch_norm(x, affine.weight, affine.bias, {mean, variance}, norm.epsilon),
          {running.mean + (mean - running.mean) * norm.momentum,
           running.variance + (unbiased - running.variance) * norm.momentum}};
}

}  // namespace

Value BatchNorm::build(VertexContext& context, Value x) const {
  const int axis = checked_channel_axis(x, epsilon);
  require_share("momentum", momentum);
  if (x.rank() != 3) refuse_mask(x);
  const int64_t channels = x.fixed_size(axis);
  const Affine affine(context, channels);
  const ChannelStatistics running{context.state("running_mean", {channels}, 0),
                                  context.state("running_var", {channels}, 1)};
  const Value input = move_axis(x, axis, 1);

  const auto train = [&] {
    const BatchNormalized normalized =
        x.mask()
            ? masked_batch_norm(*this, input, cast(unsqueeze(*x.mask(), 1), DType::F32), affine,
                                running)
            : batch_norm_training(input, affine.weight, affine.bias, running, momentum, epsilon);
    context.update("running_mean", normalized.running.mean);
    context.update("running_var", normalized.running.variance);
    return normalized.result;
  };
  const Value y = context.training()
                      ? train()
                      : batch_norm(input, affine.weight, affine.bias, running, epsilon);
  return apply_activation(context, move_axis(y, 1, axis), activation);
}

Value LayerNorm::build(VertexContext& context, Value x) const {
  const int axis = checked_channel_axis(x, epsilon);
  const Affine affine(context, x.fixed_size(axis));
  if (axis == x.rank() - 1) return layer_norm(x, affine.weight, affine.bias, epsilon);
  // Channels-last is how images lie in memory, so neither transpose moves anything.
  std::vector<int64_t> last = axes_except(x, axis);
  last.push_back(axis);
  std::vector<int64_t> back = axes_except(x, -1);
  back.insert(back.begin() + axis, x.rank() - 1);
  return transpose(layer_norm(transpose(x, last), affine.weight, affine.bias, epsilon), back);
}

Value RmsNorm::build(VertexContext& context, Value x) const {
  const int axis = checked_channel_axis(x, epsilon);
  const Value weight = context.parameter("weight", {x.fixed_size(axis)}, Initializer::constant(1));
  if (axis == x.rank() - 1) return emit("rms_norm", {x, weight}, {{"epsilon", epsilon}});
  return x * (1 / sqrt(mean(square(x), {axis}, true) + epsilon)) * along_axis(weight, x, axis);
}

Value GroupNorm::build(VertexContext& context, Value x) const {
  const int axis = checked_channel_axis(x, epsilon);
  const int64_t channels = x.fixed_size(axis);
  require_count("groups", groups);
  if (channels % groups != 0)
    throw InvalidArgument(groups, " groups do not divide ", channels, " channels");
  if (has_steps(x.type())) context.require_whole_sequence();
  if (x.rank() != 3) refuse_mask(x);
  const Affine affine(context, channels);

  SizeList sizes = sizes_of(x);
  sizes[axis] = channels / groups;
  sizes.insert(sizes.begin() + axis, groups);
  const Value grouped = reshape(x, sizes);
  std::vector<int64_t> axes = axes_except(grouped, axis);
  axes.erase(axes.begin());

  const auto standardize = [&] {
    if (x.mask()) {
      const MaskedMoments moments(grouped, cast(spread_mask(*x.mask(), grouped), DType::F32), axes);
      return (grouped - moments.mean) * (1 / sqrt(moments.variance + epsilon));
    }
    const Value centred = grouped - mean(grouped, axes, true);
    return centred * (1 / sqrt(mean(square(centred), axes, true) + epsilon));
  };
  return reshape(standardize(), sizes_of(x)) * along_axis(affine.weight, x, axis) +
         along_axis(affine.bias, x, axis);
}

Value LocalResponseNorm::build(VertexContext&, Value x) const {
  require_rank(x.type(), 2);
  require_count("size", size);
  const int axis = feature_axis(x);
  const int64_t channels = x.fixed_size(axis);
  // Neighbours further away than the channels reach are all padding.
  const int64_t before = std::min(size / 2, channels);
  const int64_t after = std::min((size - 1) / 2, channels);
  const Value squares = pad_axis(square(x), axis, before, after);
  Value total = slice(squares, axis, 0, channels);
  for (int64_t i = 1; i <= before + after; ++i)
    total = total + slice(squares, axis, i, i + channels);
  return x * pow(total * (alpha / size) + k, -beta);
}

}  // namespace weft
