#include "weft/serialization/onnx/import/windows.h"

#include <algorithm>

namespace weft::internal {
namespace {

Value both(Value left, Value right) { return left & right; }

using Integers = std::vector<int64_t>;

Integers read_list(Call& call, std::string_view name, int length, int64_t least) {
  const Integers given = call.get_or(name, Integers());
  if (given.empty()) return Integers(length, least);
  if (std::ssize(given) != length)
    throw InvalidArgument(name, " is ", given, ", but ", length, " numbers were expected");
  return Extent(given).expand(length, name, least);
}

/// Pairs each of [windows, cells] with each of another axis's.
Value combine(Value outer, Value inner, Value (*join)(Value, Value)) {
  const Value pairs = join(unsqueeze(unsqueeze(outer, 1), 3), unsqueeze(unsqueeze(inner, 0), 2));
  return reshape(pairs, {count(pairs, 0, 2), count(pairs, 2, 4)});
}

}  // namespace

Window read_window(Call& call, int axes) {
  if (axes < 1) throw InvalidArgument("its input has no spatial axes");
  const Integers pads = read_list(call, "pads", 2 * axes, 0);
  Window window{.stride = read_list(call, "strides", axes, 1),
                .padding = Padding::uneven(Integers(pads.begin(), pads.begin() + axes),
                                           Integers(pads.begin() + axes, pads.end())),
                .dilation = read_list(call, "dilations", axes, 1)};
  const std::string mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && std::ranges::any_of(pads, std::identity{}))
    throw InvalidArgument("it has both pads and auto_pad");
  if (mode.starts_with("SAME"))
    window.padding.mode = mode == "SAME_UPPER" ? Padding::Same : Padding::SameLower;
  return window;
}

std::vector<Sweep> lay_window(const Values& input, const Values& kernel, const Window& window,
                              bool ceil_mode) {
  if (input.size() != kernel.size())
    throw InvalidArgument("a window of ", kernel.size(), " axes cannot slide over ", input.size());
  std::vector<Sweep> sweeps;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Value size = input[axis];
    const int64_t stride = window.stride.values[axis];
    const int64_t dilation = window.dilation.values[axis];
    const Value span = (kernel[axis] - 1) * dilation + 1;
    Value before = integer(size, window.padding.before.values[axis]);
    Value after = integer(size, window.padding.after.values[axis]);
    if (window.padding.mode != Padding::Valid) {
      const Value total = maximum((size - 1) / stride * stride + span - size, 0);
      before = window.padding.mode == Padding::Same ? total / 2 : total - total / 2;
      after = total - before;
    }
    Value outputs = (size + before + after - span + (ceil_mode ? 2 * stride - 1 : stride)) / stride;
    // The last window must start before the padding at the end.
    if (ceil_mode) outputs = minimum(outputs, (size + before + stride - 1) / stride);
    sweeps.push_back({kernel[axis], size, outputs, before, after, stride, dilation});
  }
  return sweeps;
}

Cells::Cells(const std::vector<Sweep>& sweeps)
    : positions(reshape(integer(sweeps[0].input, 0), {1, 1})),
      is_inside(equal(positions, 0)),
      is_padded(is_inside) {
  for (const Sweep& sweep : sweeps) {
    const Value at = unsqueeze(iota(sweep.outputs) * sweep.stride - sweep.before, 1) +
                     iota(sweep.kernel) * sweep.dilation;
    positions = combine(positions * sweep.input, at,
                        [](Value outer, Value inner) { return outer + inner; });
    is_inside = combine(is_inside, (at >= 0) & (at < sweep.input), both);
    is_padded = combine(is_padded, at < sweep.input + sweep.after, both);
    input_sizes.emplace_back(sweep.input);
    output_sizes.emplace_back(sweep.outputs);
  }
  positions = where(is_inside, positions, 0);
}

Value Cells::gather(Value x, Value fill) const {
  return where(is_inside,
               take(reshape(x, sizes_of(x, 0, 2) + SizeList{count(x, 2, x.rank())}), positions, 2),
               fill);
}

Value Cells::scatter(Value cells) const {
  const Value planes = count(cells, 0, 2);
  const Value rows =
      transpose(reshape(where(is_inside, cells, 0), {planes, count(positions)}), {1, 0});
  const Value start = zeros(cells, input_sizes + SizeList{planes});
  const Value flat_start = reshape(start, {count(start, 0, start.rank() - 1), planes});
  const Value sums =
      emit("scatter_add", {flat_start, reshape(positions, {count(positions)}), rows});
  return reshape(transpose(sums, {1, 0}), sizes_of(cells, 0, 2) + input_sizes);
}

Values spatial_sizes(Value x) {
  Values sizes;
  for (int axis = 2; axis < x.rank(); ++axis) sizes.push_back(size_of(x, axis));
  return sizes;
}

Values integers(Value neighbour, const std::vector<int64_t>& numbers) {
  Values values;
  for (const int64_t number : numbers) values.push_back(integer(neighbour, number));
  return values;
}

}  // namespace weft::internal
