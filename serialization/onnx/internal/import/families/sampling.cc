// Reading an image at points between its cells.
#include "weft/ops/neural.h"
#include "weft/serialization/onnx/internal/import/interpolation.h"
#include "weft/serialization/onnx/internal/import/lists.h"

namespace weft::internal {
namespace {

/// A cell near each point, as its position in the flattened image, and its weight. Both are
/// [batch, 1, points].
struct Tap {
  Value position;
  Value weight;
};

class Sampler {
 public:
  explicit Sampler(Call& call)
      : mode_(call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding_(call.choice("padding_mode", {"zeros", "border", "reflection"})),
        aligns_corners_(call.flag("align_corners")) {}

  /// `coordinate` runs from -1 to 1 over an axis of `size` cells.
  std::vector<Tap> taps(Value coordinate, Value size) const {
    const Value length = cast(size, coordinate.dtype());
    const Value at =
        aligns_corners_ ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
    if (mode_.ends_with("cubic")) {
      std::vector<Tap> four;
      for (const int offset : {-1, 0, 1, 2}) {
        const Value cell = floor(at) + offset;
        four.push_back(tap(bring_inside(cell, length), cubic_weight(cell - at, -0.75), length));
      }
      return four;
    }
    const Value inside = bring_inside(at, length);
    if (mode_ == "nearest") return {tap(round(inside), scalar_like(at, 1), length)};
    const Value low = floor(inside);
    return {tap(low, low + 1 - inside, length), tap(low + 1, inside - low, length)};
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

  static Tap tap(Value cell, Value weight, Value length) {
    const Value is_inside = logical_and(cell >= 0, cell < length);
    return {cast(where(is_inside, cell, 0), DType::I64), where(is_inside, weight, 0)};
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

  std::vector<Tap> taps = {{call.constant(0), scalar_like(x, 1)}};
  for (int axis = 0; axis < axes; ++axis) {
    const Value size = size_of(x, axis + 2);
    const std::vector<Tap> outer = std::exchange(taps, {});
    for (const Tap& inner : sampler.taps(squeeze(coordinates[axes - 1 - axis], 3), size)) {
      for (const Tap& tap : outer)
        taps.push_back({tap.position * size + inner.position, tap.weight * inner.weight});
    }
  }
  const Value cells = reshape(x, sizes_of(x, 0, 2) + SizeList{count(x, 2, x.rank())});
  Value total = scalar_like(x, 0);
  for (const Tap& tap : taps)
    total +=
        take_along(cells, broadcast_to(tap.position, sizes_of(x, 0, 2) + SizeList{points}), 2) *
        tap.weight;
  return reshape(total, sizes_of(x, 0, 2) + sizes_of(grid, 1, axes + 1));
}

Outputs affine_grid(Call& call) {
  const Value theta = call.input(0);
  const Values sizes = elements(settle(call.input(1)));
  if (sizes.size() != 4 && sizes.size() != 5) throw InvalidArgument("its size must have 4 or 5 numbers");
  const SizeList image(sizes.begin() + 2, sizes.end());
  const auto axes = static_cast<int>(image.size());
  const Value ones = broadcast_to(scalar_like(theta, 1), image);
  const bool aligns_corners = call.flag("align_corners");
  Values coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const Value cells = cast(positions_along(ones, axis), theta.dtype()) * ones;
    const Value length = cast(size_of(ones, axis), theta.dtype());
    coordinates.push_back((aligns_corners ? cells * 2 / maximum(length - 1, 1) : (cells * 2 + 1) / length) - 1);
  }
  coordinates.push_back(ones);
  for (Value& column : coordinates) column = reshape(column, {count(ones), 1});
  return reshape(matmul(concatenate(coordinates, 1), swap_axes(theta, -1, -2)), SizeList{sizes[0]} + image + SizeList{axes});
}

}  // namespace

Operators sampling_operators() {
  return {{"AffineGrid", affine_grid}, {"GridSample", grid_sample}};
}

}  // namespace weft::internal
