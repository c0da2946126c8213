// Operators that read and write at positions given by another tensor.
#include "weft/serialization/onnx/import/windows.h"

namespace weft::internal {
namespace {

/// The indices may be shorter than `x` on the other axes.
Value gather_elements(Value x, Value indices, int axis) {
  require_rank(indices.type(), x.rank(), x.rank());
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) x = slice(x, other, 0, size_of(indices, other));
  }
  return take_along_wrapping(x, indices, axis);
}

/// `x` with its first axes joined into one.
Value as_rows(Value x, int axes) {
  return reshape(x, SizeList{count(x, 0, axes)} + sizes_of(x, axes, x.rank()));
}

/// The number of axes of `x` that each tuple of indices addresses, with the batch axes before them.
int addressed_axes(Value x, Value indices, int64_t batch_axes) {
  require_rank(indices.type(), 1);
  if (batch_axes < 0 || batch_axes >= indices.rank() ||
      indices.fixed_size(-1) > x.rank() - batch_axes) {
    throw InvalidArgument("the indices ", indices.type(), " do not suit ", x.type());
  }
  return static_cast<int>(batch_axes + indices.fixed_size(-1));
}

/// The row of `as_rows` that each tuple of indices stands for.
Value row_numbers(Value x, Value indices, int batch_axes) {
  const int last = indices.rank() - 1;
  const Value batches = reshape(iota(count(x, 0, batch_axes)),
                                sizes_of(x, 0, batch_axes) + SizeList(last - batch_axes, 1));
  Value rows = broadcast_to(batches, sizes_of(indices, 0, last));
  for (int64_t i = 0; i < indices.fixed_size(last); ++i) {
    const Value size = size_of(x, batch_axes + i);
    rows =
        rows * size + take_wrapping(iota(size), squeeze(slice(indices, last, i, i + 1), last), 0);
  }
  return rows;
}

Outputs gather_tuples(Call& call) {
  const Value x = call.input(0);
  const auto batch_axes = call.get_or<int64_t>("batch_dims", 0);
  const int axes = addressed_axes(x, call.input(1), batch_axes);
  // This is how a mask selects, which a detector does for each class and at a new size each time.
  if (batch_axes == 0 && axes == 1) return take_wrapping(x, squeeze(call.input(1), -1), 0);
  return take(as_rows(x, axes), row_numbers(x, call.input(1), static_cast<int>(batch_axes)), 0);
}

/// `rows` count through the first `axes` of `x`.
Value scatter_rows(Call& call, Value x, int axes, Value rows, Value updates) {
  const std::string how = call.choice("reduction", {"none", "add", "mul", "max", "min"});
  std::string op = how == "none" ? "set" : how == "mul" ? "multiply" : how;
  if (x.dtype() == DType::Bool && (how == "add" || how == "mul")) op = how == "add" ? "max" : "min";
  updates =
      expect_sizes(updates, sizes_of(rows) + sizes_of(x, axes, x.rank()), "the tensor of updates");
  return reshape(emit("scatter_" + op, {as_rows(x, axes), as_rows(rows, rows.rank()),
                                        as_rows(updates, rows.rank())}),
                 sizes_of(x));
}

Outputs scatter_elements(Call& call) {
  const Value x = call.input(0);
  const Value positions =
      gather_elements(reshape(iota(count(x)), sizes_of(x)), call.input(1), call.axis(x.rank()));
  return scatter_rows(call, x, x.rank(), positions, call.input(2));
}

Outputs scatter_tuples(Call& call) {
  const Value x = call.input(0);
  const int axes = addressed_axes(x, call.input(1), 0);
  return scatter_rows(call, x, axes, row_numbers(x, call.input(1), 0), call.input(2));
}

/// Writes each example's new steps into a cache of steps, from a position of its own.
Outputs scatter_steps(Call& call) {
  const Value cache = call.input(0);
  const Value steps = call.input(1);
  const int axis = call.axis(cache.rank());
  if (axis == 0) throw InvalidArgument("axis 0 is that of the batch");
  const Value room = size_of(cache, axis);
  Value at = iota(size_of(steps, axis));
  if (call.has_input(2))
    at += reshape(call.input(2), SizeList{size_of(cache, 0)} + SizeList(axis, 1));
  if (call.choice("mode", {"linear", "circular"}) == "circular") at -= at / room * room;
  const Value starts =
      reshape(iota(count(cache, 0, axis)), sizes_of(cache, 0, axis) + SizeList{1}) * room;
  return scatter_rows(call, cache, axis + 1, starts + take(iota(room), at, 0), steps);
}

Outputs reverse_sequences(Call& call) {
  const Value x = call.input(0);
  const int time = call.flag("time_axis") ? 1 : 0;
  if (call.integer("batch_axis") != 1 - time) throw InvalidArgument("its two axes must be 0 and 1");
  const Value lengths = along_axis(call.input(1), x, 1 - time);
  const Value steps = positions_along(x, time);
  return take_along(
      x, broadcast_to(where(steps < lengths, lengths - 1 - steps, steps), sizes_of(x)), time);
}

Outputs unpool(Call& call) {
  const Value x = call.input(0);
  const int axes = x.rank() - 2;
  const Window window = read_window(call, axes);
  const std::vector<int64_t> kernel =
      Extent(call.integers("kernel_shape")).expand(axes, "kernel_shape", 1);
  SizeList sizes = sizes_of(x, 0, 2);
  for (int i = 0; i < axes; ++i) {
    sizes.emplace_back(
        (size_of(x, i + 2) - 1) * window.stride.values[i] +
        (kernel[i] - window.padding.before.values[i] - window.padding.after.values[i]));
  }
  Value start = zeros(x, sizes);
  if (call.has_input(2)) {
    // ONNX's tests count the indices through the smaller shape, and ONNX Runtime through the
    // larger.
    const Value is_same = equal(sum(abs(call.input(2) - shape_list(start))), 0);
    start = check(start, is_same,
                  "implementations disagree on an output_shape other than the pooled one");
  }
  return scatter_rows(call, start, x.rank(), call.input(1), x);
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Gather",
       [](Call& call) {
         return take_wrapping(call.input(0), call.input(1), call.integer("axis"));
       }},
      {"GatherElements",
       [](Call& call) {
         return gather_elements(call.input(0), call.input(1), call.axis(call.input(0).rank()));
       }},
      {"GatherND", gather_tuples},
      {"MaxUnpool", unpool},
      {"ReverseSequence", reverse_sequences},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_tuples},
      {"TensorScatter", scatter_steps},
  };
}

}  // namespace weft::internal
