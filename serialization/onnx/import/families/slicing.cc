// Operators that cut tensors apart, join them and pad them.
#include <algorithm>

#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

/// For a step that is negative, or not known yet.
Value take_steps(Value x, int axis, Value begin, Value end, Value given_step) {
  const Value size = size_of(x, axis);
  const Value step = minimum(maximum(given_step, -size - 1), size + 1);
  const Value back = cast(step < 0, DType::I64);
  const auto from_start = [&](Value at) { return where(at < 0, minimum(at, 0) + size, at); };
  const Value first = minimum(maximum(from_start(begin), 0), size - back);
  const Value last = minimum(maximum(from_start(end), -back), size - back);
  const Value steps = maximum((last - first + step - sign(step)) / step, 0);
  return take(x, iota(settle(steps)) * step + first, axis);
}

Outputs slice_axes(Call& call) {
  Value x = call.input(0);
  const std::optional<Value> axes = call.list("axes", 3);
  const Values begins = per_axis(call.required_list("starts", 1), axes, x.rank(), 0);
  const Values ends = per_axis(call.required_list("ends", 2), axes, x.rank(), kToEnd);
  const std::optional<Value> given_steps = call.list("steps", 4);
  const Values steps =
      given_steps ? per_axis(*given_steps, axes, x.rank(), 1) : Values(x.rank(), call.constant(1));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::optional<std::vector<int64_t>> step = known_integers(steps[axis]);
    if (!step || step->front() < 0) {
      x = take_steps(x, axis, begins[axis], ends[axis], steps[axis]);
    } else if (step->front() != 1 || known_number(begins[axis]) != 0 ||
               known_integers(ends[axis]) != std::vector{kToEnd}) {
      x = slice(x, axis, settle(begins[axis]), settle(ends[axis]), step->front());
    }
  }
  return x;
}

Outputs split_axis(Call& call) {
  const Value x = call.input(0);
  const int axis = call.axis(x.rank());
  const Value size = size_of(x, axis);
  const auto parts = static_cast<int64_t>(call.num_outputs());
  if (call.get_or("num_outputs", parts) != parts)
    throw InvalidArgument("num_outputs is not the number of its outputs");
  const std::optional<Value> given = call.list("split", 1);
  const bool has_sizes = given && given->fixed_size(0) > 0;
  if (!has_sizes && !call.has("num_outputs")) return split(x, axis, parts);
  if (has_sizes) require_vector(given->type(), parts, "list of sizes");

  // Without sizes, only the last part may be shorter than the others.
  const Values lengths = has_sizes ? elements(*given) : Values(parts, (size + (parts - 1)) / parts);
  Values pieces;
  Value end = call.constant(0);
  for (const Value length : lengths) {
    const Value begin = std::exchange(end, end + settle(length));
    pieces.push_back(slice(x, axis, begin, end));
  }
  if (!has_sizes) return pieces;
  const Value fits = equal(end, size) & (min(*given) >= 0);
  for (Value& piece : pieces)
    piece = check(piece, fits, "its parts do not add up to the size of the axis");
  return pieces;
}

/// Which cell of the input each cell of a padded axis repeats.
Value repeated_cells(std::string_view mode, Value size, Value before, Value after) {
  const Value at = iota(size + before + after) - before;
  if (mode == "edge") return minimum(maximum(at, 0), size - 1);
  const Value period = mode == "wrap" ? size : maximum(size * 2 - 2, 1);
  const Value rest = at - at / period * period;
  const Value turn = where(rest < 0, rest + period, rest);
  return mode == "wrap" ? turn : minimum(turn, period - turn);
}

Outputs pad_axes(Call& call) {
  Value x = call.input(0);
  const std::string mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Value pads = call.required_list("pads", 1);
  const std::optional<Value> axes = call.list("axes", 3);
  const int64_t listed = axes ? axes->fixed_size(0) : x.rank();
  require_vector(pads.type(), 2 * listed, "list of pads");
  const Values starts = per_axis(slice(pads, 0, 0, listed), axes, x.rank(), 0);
  const Values ends = per_axis(slice(pads, 0, listed), axes, x.rank(), 0);
  const Value fill =
      call.has_input(2) ? scalar(call.input(2)) : scalar_like(x, call.get_or("value", 0.0));

  SizeList before;
  SizeList after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value start = settle(starts[axis]);
    const Value end = settle(ends[axis]);
    before.emplace_back(maximum(start, 0));
    after.emplace_back(maximum(end, 0));
    // A negative pad cuts cells off.
    if (known_number(minimum(minimum(start, end), 0)) != 0) {
      x = slice(x, axis, maximum(0 - start, 0), maximum(size_of(x, axis) + minimum(end, 0), 0));
    }
    if (mode != "constant" && known_number(maximum(maximum(start, end), 0)) != 0) {
      x = take(x, repeated_cells(mode, size_of(x, axis), maximum(start, 0), maximum(end, 0)), axis);
    }
  }
  if (mode != "constant") return x;
  return emit("pad", {x, pack_sizes(x.builder(), before), pack_sizes(x.builder(), after), fill});
}

Outputs triangle(Call& call) {
  const Value x = call.input(0);
  require_rank(x.type(), 2);
  const Value diagonal = positions_along(x, x.rank() - 1) - positions_along(x, x.rank() - 2);
  const Value k = call.has_input(1) ? scalar(call.input(1)) : call.constant(0);
  return where(call.flag("upper") ? diagonal >= k : diagonal <= k, x, 0);
}

Outputs join(Call& call) {
  Values parts = call.inputs();
  // Exporters let an empty list stand in for a part of any rank.
  const auto is_nothing = [](Value part) { return part.type().sizes == Sizes{0}; };
  if (!std::ranges::all_of(parts, is_nothing)) std::erase_if(parts, is_nothing);
  return concatenate(parts, call.integer("axis"));
}

}  // namespace

Operators slicing_operators() {
  return {
      {"CenterCropPad", by_definition},
      {"Concat", join},
      {"Pad", pad_axes},
      {"Slice", slice_axes},
      {"Split", split_axis},
      {"Trilu", triangle},
  };
}

}  // namespace weft::internal
