// Operators that read sizes, or show the same elements under other axes.
#include <algorithm>
#include <numeric>

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

Outputs shape(Call& call) {
  const Value x = call.input(0);
  const int64_t rank = x.rank();
  const auto bound = [&](std::string_view name, int64_t otherwise) {
    const int64_t given = call.get_or(name, otherwise);
    return static_cast<int>(std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank));
  };
  const int start = bound("start", 0);
  return pack_sizes(x.builder(), sizes_of(x, start, bound("end", rank)));
}

Outputs reshape_to(Call& call) {
  require_rank(call.input(1).type(), 1, 1);
  const Value sizes = settle(call.input(1));
  const bool may_have_zero = std::ranges::any_of(
      unpack_sizes(sizes.type()), [](const Size& size) { return !size.is_number() || size == 0; });
  Attributes attributes;
  if (!call.flag("allowzero") && may_have_zero) attributes.set("zero_copies", 1);
  return emit("reshape", {call.input(0), sizes}, attributes);
}

Outputs flatten(Call& call) {
  const Value x = call.input(0);
  const int axis = call.integer("axis") == x.rank() ? x.rank() : call.axis(x.rank());
  return reshape(x, {count(x, 0, axis), count(x, axis, x.rank())});
}

Outputs squeeze_some(Call& call) {
  const Value x = call.input(0);
  const std::optional<Value> axes = call.list("axes", 1);
  if (axes && axes->fixed_size(0) > 0) return squeeze_axes(x, *axes);
  SizeList kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.type()[axis] != 1) kept.emplace_back(size_of(x, axis));
  }
  // The rank must be known now, so an open size is taken not to be 1.
  call.require_known_sizes();
  Value result = reshape(x, kept);
  for (int axis = 0; axis < result.rank(); ++axis) {
    result = check(
        result, not_equal(size_of(result, axis), 1),
        "without axes it would also drop an open size that is 1 here, and so change its rank");
  }
  return result;
}

Outputs permute(Call& call) {
  const Value x = call.input(0);
  std::vector<int64_t> reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return transpose(x, call.get_or("perm", reversed));
}

Outputs tile(Call& call) {
  Value x = call.input(0);
  require_vector(call.input(1).type(), x.rank(), "list of repeats");
  for (int axis = 0; const Value given : elements(call.input(1))) {
    if (const Value repeats = settle(given); known_number(repeats) != 1) {
      const SizeList before = sizes_of(x, 0, axis);
      const SizeList after = sizes_of(x, axis + 1, x.rank());
      const Value size = size_of(x, axis);
      x = reshape(broadcast_to(unsqueeze(x, axis), before + SizeList{repeats, size} + after),
                  before + SizeList{repeats * size} + after);
    }
    ++axis;
  }
  return x;
}

int64_t block_size(Call& call) {
  require_rank(call.input(0).type(), 4, 4);
  const int64_t size = call.integer("blocksize");
  if (size < 1 || size > 1 << 16) throw InvalidArgument("the blocksize cannot be ", size);
  return size;
}

Outputs depth_to_space(Call& call) {
  const Value x = call.input(0);
  const int64_t block = block_size(call);
  const Value batch = size_of(x, 0);
  const Value channels = size_of(x, 1) / (block * block);
  const Value moved =
      call.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? transpose(reshape(x, SizeList{batch, block, block, channels} + sizes_of(x, 2, 4)),
                      {0, 3, 4, 1, 5, 2})
          : transpose(reshape(x, SizeList{batch, channels, block, block} + sizes_of(x, 2, 4)),
                      {0, 1, 4, 2, 5, 3});
  return reshape(moved, {batch, channels, size_of(x, 2) * block, size_of(x, 3) * block});
}

Outputs space_to_depth(Call& call) {
  const Value x = call.input(0);
  const int64_t block = block_size(call);
  const Value height = size_of(x, 2) / block;
  const Value width = size_of(x, 3) / block;
  const Value blocks = reshape(x, sizes_of(x, 0, 2) + SizeList{height, block, width, block});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}),
                 {size_of(x, 0), size_of(x, 1) * (block * block), height, width});
}

}  // namespace

Operators shape_operators() {
  return {
      {"DepthToSpace", depth_to_space},
      {"Expand",
       [](Call& call) { return emit("broadcast", {call.input(0), settle(call.input(1))}); }},
      {"Flatten", flatten},
      {"Identity", [](Call& call) { return call.input(0); }},
      {"Reshape", reshape_to},
      {"Shape", shape},
      {"Size", [](Call& call) { return count(call.input(0)); }},
      {"SpaceToDepth", space_to_depth},
      {"Squeeze", squeeze_some},
      {"Tile", tile},
      {"Transpose", permute},
      {"Unsqueeze",
       [](Call& call) { return unsqueeze_axes(call.input(0), call.required_list("axes", 1)); }},
  };
}

}  // namespace weft::internal
