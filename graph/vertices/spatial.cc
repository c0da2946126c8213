#include "weft/graph/vertices/spatial.h"

#include <array>

#include "weft/graph/vertices/layers.h"

namespace weft {

using namespace internal;

namespace {

/// Applies `change(x, axis, number of that spatial axis)` for each spatial axis in turn.
template <typename Change>
Value along_spatial_axes(VertexContext& context, Value x, const Change& change) {
  require_rank(x.type(), 3);
  refuse_mask(x);
  if (x.rank() == 3) context.require_whole_sequence();
  const int first = x.rank() == 3 ? 1 : 2;
  for (int i = 0; i < x.rank() - 2; ++i) x = change(x, first + i, i);
  return x;
}

/// Exactly `count` cells from `begin`, or an error that calls them `subject`.
Value cells(Value x, int axis, const ValueOrNumber& begin, Value count, std::string_view subject) {
  SizeList sizes = sizes_of(x);
  sizes[axis] = count;
  return expect_sizes(slice(x, axis, begin, count + begin), sizes, subject);
}

Value repeat(Value cell, int axis, int64_t count) {
  SizeList sizes = sizes_of(cell);
  sizes[axis] = count;
  return broadcast_to(cell, sizes);
}

/// The `factor` outputs of each cell, on a new axis after `axis`. Each mixes the cell with the
/// neighbour that its centre leans towards.
Value interpolate(Value x, int axis, int64_t factor) {
  const Value own = unsqueeze(x, axis + 1);
  const Value previous = concatenate({slice(own, axis, 0, 1), slice(own, axis, 0, -1)}, axis);
  const Value next = concatenate({slice(own, axis, 1), slice(own, axis, -1)}, axis);
  const Value phase = cast(iota(constant(x, Tensor::scalar(factor))), x.dtype());
  const Value lean = along_axis((phase + 0.5) / factor - 0.5, own, axis + 1);
  return own + (previous - own) * relu(-lean) + (next - own) * relu(lean);
}

}  // namespace

Value Upsample::build(VertexContext& context, Value x) const {
  return along_spatial_axes(context, x, [&](Value input, int axis, int i) {
    const int64_t count = factor.expand(x.rank() - 2, "factor", 1)[i];
    SizeList sizes = sizes_of(input);
    sizes[axis] = size_of(input, axis) * count;
    return reshape(linear ? interpolate(input, axis, count)
                          : repeat(unsqueeze(input, axis + 1), axis + 1, count),
                   sizes);
  });
}

std::span<const std::string_view> enum_names(Pad::Mode) {
  static constexpr auto kNames = std::to_array<std::string_view>({"Constant", "Reflect", "Edge"});
  return kNames;
}

Value Pad::build(VertexContext& context, Value x) const {
  return along_spatial_axes(context, x, [&](Value input, int axis, int i) {
    const int64_t front = before.expand(x.rank() - 2, "before", 0)[i];
    const int64_t back = after.expand(x.rank() - 2, "after", 0)[i];
    if (mode == Mode::Constant) return pad_axis(input, axis, front, back, value);
    const auto margin = [&](Value from_edge, int64_t count) {
      if (mode == Mode::Edge) return repeat(slice(from_edge, axis, 0, 1), axis, count);
      return cells(from_edge, axis, 1, constant(x, Tensor::scalar(count)),
                   "what there is to reflect");
    };
    return concatenate({flip(margin(input, front), axis), input, margin(flip(input, axis), back)},
                       axis);
  });
}

Value Crop::build(VertexContext& context, Value x) const {
  return along_spatial_axes(context, x, [&](Value input, int axis, int i) {
    const int64_t front = before.expand(x.rank() - 2, "before", 0)[i];
    const int64_t back = after.expand(x.rank() - 2, "after", 0)[i];
    SizeList sizes = sizes_of(input);
    sizes[axis] = maximum(size_of(input, axis) - (front + back), 1);
    return expect_sizes(slice(input, axis, front, back == 0 ? kToEnd : -back), sizes,
                        "what the crop leaves");
  });
}

Value PoolHelper::build(VertexContext& context, Value x) const {
  return with_channels_first(x, 2,
                             [&](Value image) { return Crop{.before = 1}.build(context, image); });
}

Value SpaceToDepth::build(VertexContext&, Value x) const {
  require_count("block", block);
  refuse_mask(x);
  return with_channels_first(x, 2, [&](Value image) {
    const Value batch = size_of(image, 0);
    const Value channels = size_of(image, 1);
    const Value height = size_of(image, 2) / block;
    const Value width = size_of(image, 3) / block;
    const Value blocks = reshape(image, {batch, channels, height, block, width, block});
    return reshape(transpose(blocks, {0, 1, 3, 5, 2, 4}),
                   {batch, channels * (block * block), height, width});
  });
}

}  // namespace weft
