// Convolution, its transpose, and the folding of windows back into an image.
#include <algorithm>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/windows.h"

namespace weft::internal {
namespace {

struct Convolution {
  explicit Convolution(Call& call)
      : x(call.input(0)),
        weight(call.input(1)),
        bias(call.optional_input(2)),
        groups(call.integer("group")),
        axes(x.rank() - 2),
        window(read_window(call, axes)) {
    require_rank(weight.type(), x.rank(), x.rank());
    if (groups < 1) throw InvalidArgument("there cannot be ", groups, " groups");
    if (const auto kernel = call.get_or("kernel_shape", std::vector<int64_t>()); !kernel.empty()) {
      if (!may_equal({kernel.begin(), kernel.end()},
                     {weight.type().sizes.begin() + 2, weight.type().sizes.end()})) {
        throw InvalidArgument("kernel_shape is ", kernel, ", but the weight is ", weight.type());
      }
    }
    if (!weight.type().is_concrete()) call.require_known_sizes();
  }

  bool has_kernel() const {
    return x.dtype() == DType::F32 && axes <= 3 && weight.type().is_concrete();
  }
  Value biased(Value y) const { return bias ? y + along_axis(*bias, y, 1) : y; }
  /// The weight as [groups, its first axis / groups, the rest].
  Value matrices() const {
    return reshape(weight, {groups, size_of(weight, 0) / groups, count(weight, 1, weight.rank())});
  }

  Value x;
  Value weight;
  std::optional<Value> bias;
  int64_t groups;
  int axes;
  Window window;
};

Outputs convolution(Call& call) {
  const Convolution conv(call);
  if (conv.has_kernel()) return convolve(conv.x, conv.weight, conv.bias, conv.window, conv.groups);
  const Cells cells(lay_window(spatial_sizes(conv.x), spatial_sizes(conv.weight), conv.window));
  const Value batch = size_of(conv.x, 0);
  const Value windows = swap_axes(cells.gather(conv.x, scalar_like(conv.x, 0)), 2, 3);
  const Value columns =
      reshape(windows,
              {batch, conv.groups, count(conv.weight, 1, conv.weight.rank()), size_of(windows, 3)});
  return conv.biased(reshape(matmul(conv.matrices(), columns),
                             SizeList{batch, size_of(conv.weight, 0)} + cells.output_sizes));
}

/// The convolution whose gradient a ConvTranspose is.
std::vector<Sweep> lay_backwards(Call& call, const Convolution& conv,
                                 const std::vector<int64_t>& extra) {
  auto shape = call.get_or("output_shape", std::vector<int64_t>());
  if (std::ssize(shape) == conv.x.rank()) shape.erase(shape.begin(), shape.begin() + 2);
  if (!shape.empty() && std::ssize(shape) != conv.axes)
    throw InvalidArgument("output_shape ", shape, " does not suit ", conv.x.type());
  const Padding& padding = conv.window.padding;
  std::vector<Sweep> sweeps;
  for (int i = 0; i < conv.axes; ++i) {
    const Value windows = size_of(conv.x, i + 2);
    const Value kernel = size_of(conv.weight, i + 2);
    const int64_t stride = conv.window.stride.values[i];
    const int64_t dilation = conv.window.dilation.values[i];
    const Value reach = (windows - 1) * stride + (kernel - 1) * dilation + (1 + extra[i]);
    Value before = call.constant(padding.before.values[i]);
    Value size = reach - before - padding.after.values[i];
    if (!shape.empty() || padding.mode != Padding::Valid) {
      size = shape.empty() ? windows * stride : call.constant(shape[i]);
      const Value total = maximum(reach - size, 0);
      before = padding.mode == Padding::Same ? total / 2 : total - total / 2;
    }
    sweeps.push_back({kernel, size, windows, before, call.constant(0), stride, dilation});
  }
  return sweeps;
}

Outputs transposed_convolution(Call& call) {
  const Convolution conv(call);
  const std::vector<int64_t> extra = Extent(call.get_or("output_padding", std::vector<int64_t>{0}))
                                         .expand(conv.axes, "output_padding", 0);
  const bool is_plain = conv.window.padding.mode == Padding::Valid && !call.has("output_shape") &&
                        std::ranges::equal(extra, conv.window.stride.values, std::less{});
  if (conv.has_kernel() && is_plain)
    return convolve_transposed(conv.x, conv.weight, conv.bias, conv.window, conv.groups, extra);

  const std::vector<Sweep> sweeps = lay_backwards(call, conv, extra);
  if (conv.has_kernel()) {
    Value y = convolve_transposed(conv.x, conv.weight, {},
                                  {conv.window.stride, {}, conv.window.dilation}, conv.groups);
    for (int axis = 2; const Sweep& sweep : sweeps) {
      const Value end = sweep.before + sweep.input;
      y = slice(pad_axis(y, axis, 0, maximum(end - size_of(y, axis), 0)), axis, sweep.before, end);
      ++axis;
    }
    return conv.biased(y);
  }
  const Value batch = size_of(conv.x, 0);
  const Value windows = count(conv.x, 2, conv.x.rank());
  const Value grouped =
      reshape(conv.x, {batch, conv.groups, size_of(conv.x, 1) / conv.groups, windows});
  const Value columns = reshape(matmul(swap_axes(conv.matrices(), 1, 2), grouped),
                                {batch, size_of(conv.weight, 1) * conv.groups,
                                 count(conv.weight, 2, conv.weight.rank()), windows});
  return conv.biased(Cells(sweeps).scatter(swap_axes(columns, 2, 3)));
}

Outputs columns_to_image(Call& call) {
  const Value x = call.input(0);
  require_rank(x.type(), 3, 3);
  const Values image = elements(settle(call.input(1)));
  const Cells cells(
      lay_window(image, elements(settle(call.input(2))), read_window(call, std::ssize(image))));
  const Value block = size_of(cells.positions, 1);
  const Value columns =
      reshape(x, {size_of(x, 0), size_of(x, 1) / block, block, size_of(cells.positions, 0)});
  return cells.scatter(swap_axes(columns, 2, 3));
}

}  // namespace

Operators convolution_operators() {
  return {{"Col2Im", columns_to_image},
          {"Conv", convolution},
          {"ConvTranspose", transposed_convolution}};
}

}  // namespace weft::internal
