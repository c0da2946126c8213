#include "weft/graph/vertices/rearrange.h"

#include <algorithm>

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

namespace {

/// Whether a change to this axis of `x` is a change to its mask too.
bool cuts_steps(VertexContext& context, Value x, int axis) {
  if (axis == 1 && has_steps(x.type())) context.require_whole_sequence();
  return axis < 2;
}

bool any_masked(std::span<const Value> inputs) {
  return std::ranges::any_of(inputs, [](Value input) { return input.mask().has_value(); });
}

}  // namespace

Value Flatten::build(VertexContext& context, Value x) const {
  require_rank(x.type(), 1);
  if (has_steps(x.type())) context.require_whole_sequence();
  Value features = constant(x, Tensor::scalar<int64_t>(1));
  for (int axis = 1; axis < x.rank(); ++axis) features = features * size_of(x, axis);
  return reshape(fill_masked(x), {size_of(x, 0), features}).with_mask({});
}

Value Merge::build(VertexContext& context, std::span<const Value> inputs) const {
  const int chosen = normalize_axis(axis.value_or(feature_axis(inputs[0])), inputs[0].rank());
  const Value merged = concatenate({inputs.begin(), inputs.end()}, chosen);
  if (!cuts_steps(context, inputs[0], chosen) || !any_masked(inputs)) return merged;
  Values masks;
  for (const Value input : inputs) masks.push_back(mask_or_ones(input));
  return merged.with_mask(concatenate(masks, chosen));
}

Value Subset::build(VertexContext& context, Value x) const {
  const int chosen = normalize_axis(axis.value_or(feature_axis(x)), x.rank());
  const Size& size = x.type()[chosen];
  if (begin < 0 || end <= begin || (size.is_number() && end > size.number())) {
    throw InvalidArgument("positions ", begin, " up to ", end, " are not a part of axis ", chosen);
  }
  SizeList sizes = sizes_of(x);
  sizes[chosen] = end - begin;
  const Value part = reshape(
      expect_sizes(slice(x, chosen, begin, end), sizes, "what there is of the subset"), sizes);
  if (!cuts_steps(context, x, chosen) || !x.mask()) return part;
  return part.with_mask(slice(mask_or_ones(x), chosen, begin, end));
}

Value Stack::build(VertexContext& context, std::span<const Value> inputs) const {
  const auto is_as_long = [&](Value input) {
    return !has_steps(input.type()) ||
           (input.type()[1] == inputs[0].type()[1] && input.type()[1] != Size());
  };
  if (std::ranges::none_of(inputs, has_steps, &Value::type) ||
      std::ranges::all_of(inputs, is_as_long))
    return Merge{0}.build(context, inputs);

  Value longest = size_of(inputs[0], 1);
  for (const Value input : inputs) longest = maximum(longest, size_of(input, 1));
  Values padded;
  for (const Value input : inputs) {
    const Value missing = longest - size_of(input, 1);
    padded.push_back(
        pad_axis(input, 1, 0, missing).with_mask(pad_axis(mask_or_ones(input), 1, 0, missing)));
  }
  return Merge{0}.build(context, padded);
}

Value Unstack::build(VertexContext&, Value x) const {
  if (index < 0 || index >= count)
    throw InvalidArgument("there is no part ", index, " among ", count);
  const Value part = split(x, 0, count)[index];
  return part.with_mask(x.mask() ? std::optional(split(mask_or_ones(x), 0, count)[index])
                                 : std::nullopt);
}

Value Reshape::build(VertexContext& context, Value x) const {
  SizeList sizes;
  for (const int64_t size : shape)
    sizes.push_back(size == 0 ? ValueOrNumber(size_of(x, std::ssize(sizes))) : size);
  const Value y = reshape(x, sizes);
  const auto keeps = [&](int axis) {
    return shape[axis] == 0 || (y.type()[axis] == x.type()[axis] && y.type()[axis] != Size());
  };
  if (std::min(x.rank(), y.rank()) >= 2 && keeps(0) && keeps(1)) return y.with_mask(x.mask());
  if (has_steps(x.type())) context.require_whole_sequence();
  refuse_mask(x);
  return y;
}

Value Permute::build(VertexContext& context, Value x) const {
  const Value y = transpose(x, order);
  if (x.rank() >= 2 && order[0] == 0 && order[1] == 1) return y.with_mask(x.mask());
  if (has_steps(x.type())) context.require_whole_sequence();
  refuse_mask(x);
  return y;
}

}  // namespace weft
