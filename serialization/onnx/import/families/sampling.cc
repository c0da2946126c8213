// Reading an image at points between its cells.
#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/interpolation.h"
#include "weft/serialization/onnx/import/windows.h"

namespace weft::internal {
namespace {

/// A cell near each point, as its position in the flattened image, and its weight.
struct Tap {
  Value position;
  Value weight;
  /// One that is not reads the first cell, which may hold anything, and counts as 0.
  Value is_inside;
};
using Taps = std::vector<Tap>;

/// A cell that lies outside an axis of `length` counts as 0.
Tap tap_at(Value cell, Value weight, Value length) {
  const Value is_inside = (cell >= 0) & (cell < length);
  return {cast(where(is_inside, cell, 0), DType::I64), where(is_inside, weight, 0), is_inside};
}

Taps linear_taps(Value at, Value length) {
  const Value low = floor(at);
  return {tap_at(low, low + 1 - at, length), tap_at(low + 1, at - low, length)};
}

/// Every combination of one tap for each spatial axis of `x`. `along` takes the number of such an
/// axis, from 0, and its length in the type of `x`.
Taps combine_axes(Value x, const std::function<Taps(int axis, Value length)>& along) {
  Taps taps = {{integer(x, 0), scalar_like(x, 1), constant(x, Tensor::scalar(true))}};
  for (int axis = 2; axis < x.rank(); ++axis) {
    const Value size = size_of(x, axis);
    const Taps outer = std::exchange(taps, {});
    for (const Tap& inner : along(axis - 2, cast(size, x.dtype()))) {
      for (const Tap& tap : outer)
        taps.push_back({tap.position * size + inner.position, tap.weight * inner.weight,
                        tap.is_inside & inner.is_inside});
    }
  }
  return taps;
}

/// [batch, channels, spatial...] -> [batch, channels, points], for taps of [batch, 1, points].
Value read_taps(Value x, const Taps& taps) {
  const Value cells = reshape(x, sizes_of(x, 0, 2) + SizeList{count(x, 2, x.rank())});
  Value total = scalar_like(x, 0);
  for (const Tap& tap : taps) {
    const SizeList sizes = sizes_of(x, 0, 2) + SizeList{size_of(tap.position, 2)};
    total += where(tap.is_inside, take_along(cells, broadcast_to(tap.position, sizes), 2), 0) *
             tap.weight;
  }
  return total;
}

class Sampler {
 public:
  explicit Sampler(Call& call)
      : mode_(call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding_(call.choice("padding_mode", {"zeros", "border", "reflection"})),
        aligns_corners_(call.flag("align_corners")) {}

  /// `coordinate` runs from -1 to 1 over an axis of `size` cells.
  Taps taps(Value coordinate, Value length) const {
    const Value at =
        aligns_corners_ ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
    if (mode_.ends_with("cubic")) {
      Taps four;
      for (const int offset : {-1, 0, 1, 2}) {
        const Value cell = floor(at) + offset;
        four.push_back(tap_at(bring_inside(cell, length), cubic_weight(cell - at, -0.75), length));
      }
      return four;
    }
    const Value inside = bring_inside(at, length);
    if (mode_ == "nearest") return {tap_at(round(inside), scalar_like(at, 1), length)};
    return linear_taps(inside, length);
  }

 private:
  Value bring_inside(Value at, Value length) const {
    if (padding_ == "zeros") return at;
    if (padding_ == "reflection") {
      const double low = aligns_corners_ ? 0 : -0.5;
      const Value period = maximum(aligns_corners_ ? length - 1 : length, 1) * 2;
      const Value turn = emit("fmod", {abs(at - low), period});
      at = minimum(turn, period - turn) + low;
    }
    return minimum(maximum(at, 0), length - 1);
  }

  std::string mode_;
  std::string padding_;
  bool aligns_corners_;
};

Outputs grid_sample(Call& call) {
  const Sampler sampler(call);
  const Value x = call.input(0);
  if (!is_floating(x.dtype())) throw Unsupported("only floats can be sampled");
  require_rank(x.type(), 3, 5);
  const int axes = x.rank() - 2;
  const Value grid = cast(call.input(1), x.dtype());
  require_rank(grid.type(), x.rank(), x.rank());
  const Value batch = size_of(x, 0);
  const Value points = count(grid, 1, axes + 1);
  // A point's coordinates run from the last axis to the first.
  const Values coordinates = split(reshape(grid, {batch, 1, points, axes}), 3, axes);

  const Taps taps = combine_axes(x, [&](int axis, Value length) {
    return sampler.taps(squeeze(coordinates[axes - 1 - axis], 3), length);
  });
  return reshape(read_taps(x, taps), sizes_of(x, 0, 2) + sizes_of(grid, 1, axes + 1));
}

/// A convolution each of whose cells is read at an offset of its own.
Outputs deformed_convolution(Call& call) {
  const Value x = call.input(0);
  const Value weight = call.input(1);
  require_rank(x.type(), 3, 5);
  const int axes = x.rank() - 2;
  const int64_t groups = call.integer("group");
  const int64_t fields = call.integer("offset_group");
  if (groups < 1 || fields < 1) throw InvalidArgument("it needs at least one group of each kind");
  const SizeList kernel = sizes_of(weight, 2, weight.rank());
  const auto stated = call.get_or("kernel_shape", std::vector<int64_t>());
  const Value checked =
      stated.empty()
          ? weight
          : expect_sizes(weight, sizes_of(weight, 0, 2) + SizeList(stated.begin(), stated.end()),
                         "the weight");
  const std::vector<Sweep> sweeps =
      lay_window(spatial_sizes(x), spatial_sizes(weight), read_window(call, axes));
  SizeList outputs;
  for (const Sweep& sweep : sweeps) outputs.emplace_back(sweep.outputs);

  // Each field of offsets is a picture of its own, with a point for each cell of each window.
  const Value batch = size_of(x, 0);
  const Value pictures = batch * fields;
  const Value parts =
      reshape(x, SizeList{pictures, size_of(x, 1) / fields} + sizes_of(x, 2, x.rank()));
  const Value offsets =
      reshape(call.input(2), SizeList{pictures} + kernel + SizeList{axes} + outputs);
  const Value points = count(weight, 2, weight.rank()) * count(offsets, axes + 2, offsets.rank());
  const Taps taps = combine_axes(parts, [&](int axis, Value length) {
    const Sweep& sweep = sweeps[axis];
    const Value offset = squeeze(slice(offsets, axes + 1, axis, axis + 1), axes + 1);
    const Value usual = positions_along(offset, 1 + axis) * sweep.dilation +
                        positions_along(offset, 1 + axes + axis) * sweep.stride - sweep.before;
    return linear_taps(reshape(offset + cast(usual, x.dtype()), {pictures, 1, points}), length);
  });
  Value cells = read_taps(parts, taps);
  if (call.has_input(4)) cells *= reshape(call.input(4), {pictures, 1, points});

  const Value depth = count(weight, 1, weight.rank());
  const Value columns =
      reshape(cells, {batch, groups, depth, count(offsets, axes + 2, offsets.rank())});
  const Value matrices = reshape(checked, {groups, size_of(weight, 0) / groups, depth});
  const Value y = reshape(matmul(matrices, columns), SizeList{batch, size_of(weight, 0)} + outputs);
  return call.has_input(3) ? y + along_axis(call.input(3), y, 1) : y;
}

/// Averages a grid of points in each bin of each region.
Outputs align_regions(Call& call) {
  call.choice("mode", {"avg"});  // Implementations disagree on "max".
  const int64_t samples = call.integer("sampling_ratio");
  if (samples < 1)
    throw Unsupported("without a sampling_ratio, its work depends on the regions' sizes");
  const bool is_centred = call.choice("coordinate_transformation_mode",
                                      {"output_half_pixel", "half_pixel"}) == "half_pixel";
  const Value x = call.input(0);
  require_rank(x.type(), 4, 4);
  const Value regions = size_of(call.input(2), 0);
  const Value boxes = expect_sizes(call.input(1), {regions, 4}, "the list of regions");
  const Values corners = split(
      reshape(boxes * call.real("spatial_scale") - (is_centred ? 0.5 : 0), {regions, 4, 1, 1, 1}),
      1, 4);
  const Values bins = integers(x, {call.integer("output_height"), call.integer("output_width")});
  // Each tap is [regions, rows, samples, columns, samples].
  const Taps taps = combine_axes(x, [&](int axis, Value length) {
    const Value start = corners[1 - axis];
    const Value extent =
        is_centred ? corners[3 - axis] - start : maximum(corners[3 - axis] - start, 1);
    const Value points = bins[axis] * samples;
    const Value shares = (cast(iota(points), x.dtype()) + 0.5) / cast(points, x.dtype());
    const Value at = start + extent * reshape(shares, SizeList{bins[axis], samples} +
                                                          SizeList(axis == 0 ? 2 : 0, 1));
    Taps pair = linear_taps(minimum(maximum(at, 0), length - 1), length);
    for (Tap& tap : pair) tap.is_inside = tap.is_inside & (at >= -1) & (at <= length);
    return pair;
  });
  const Value area = count(x, 2, 4);
  const Value pixels = reshape(transpose(x, {0, 2, 3, 1}), {size_of(x, 0) * area, size_of(x, 1)});
  const Value firsts = reshape(call.input(2), {regions, 1, 1, 1, 1}) * area;
  Value total = scalar_like(x, 0);
  for (const Tap& tap : taps) {
    const Value read = take(pixels, firsts + tap.position, 0);
    total += where(unsqueeze(tap.is_inside, 5), read, 0) * unsqueeze(tap.weight, 5);
  }
  return transpose(mean(total, {2, 4}), {0, 3, 1, 2});
}

Outputs affine_grid(Call& call) {
  const Value theta = call.input(0);
  const Values sizes = elements(settle(call.input(1)));
  if (sizes.size() != 4 && sizes.size() != 5)
    throw InvalidArgument("its size must have 4 or 5 numbers");
  const SizeList image(sizes.begin() + 2, sizes.end());
  const auto axes = static_cast<int>(image.size());
  const Value ones = broadcast_to(scalar_like(theta, 1), image);
  const bool aligns_corners = call.flag("align_corners");
  Values coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const Value cells = cast(positions_along(ones, axis), theta.dtype()) * ones;
    const Value length = cast(size_of(ones, axis), theta.dtype());
    coordinates.push_back(
        (aligns_corners ? cells * 2 / maximum(length - 1, 1) : (cells * 2 + 1) / length) - 1);
  }
  coordinates.push_back(ones);
  for (Value& column : coordinates) column = reshape(column, {count(ones), 1});
  return reshape(matmul(concatenate(coordinates, 1), swap_axes(theta, -1, -2)),
                 SizeList{sizes[0]} + image + SizeList{axes});
}

}  // namespace

Operators sampling_operators() {
  return {{"AffineGrid", affine_grid},
          {"DeformConv", deformed_convolution},
          {"GridSample", grid_sample},
          {"RoiAlign", align_regions}};
}

}  // namespace weft::internal
