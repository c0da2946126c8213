#include "weft/ops/ir/sliding.h"

#include <algorithm>

#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

/// With the padding as given, and no sizes yet.
std::vector<SlidingAxis> read_axes(int count, const std::vector<int64_t>& kernel,
                                   const Attributes& attributes) {
  const auto read = [&](std::string_view name, std::string_view setting, int64_t least) {
    return Extent(attributes.integers(name)).expand(count, setting, least);
  };
  const std::vector<int64_t> sizes = Extent(kernel).expand(count, "kernel", 1);
  const std::vector<int64_t> strides = read("strides", "stride", 1);
  const std::vector<int64_t> dilations = read("dilations", "dilation", 1);
  const std::vector<int64_t> before = read("pads_before", "padding", 0);
  const std::vector<int64_t> after = read("pads_after", "padding", 0);
  std::vector<SlidingAxis> axes(count);
  for (int i = 0; i < count; ++i)
    axes[i] = {sizes[i], strides[i], dilations[i], before[i], after[i]};
  return axes;
}

Padding::Mode read_mode(const Attributes& attributes) {
  const std::span<const std::string_view> names = enum_names(Padding::Valid);
  const auto found = std::ranges::find(names, attributes.text("padding"));
  if (found == names.end()) {
    throw InvalidArgument("the padding '", attributes.text("padding"), "' is not one of ", names);
  }
  return static_cast<Padding::Mode>(found - names.begin());
}

void apply_mode(SlidingAxis& axis, Padding::Mode mode) {
  if (mode == Padding::Valid) return;
  if (axis.before != 0 || axis.after != 0) {
    throw InvalidArgument("Same and Causal padding choose their own cells");
  }
  if (mode == Padding::Causal) {
    axis.before = axis.span() - 1;
    return;
  }
  // The cells that the last window covers before it leaves the input.
  const int64_t input = axis.input.is_number() ? axis.input.number() : 1;
  const int64_t covered = input == 0 ? axis.stride : (input - 1) % axis.stride + 1;
  const int64_t total = std::max<int64_t>(axis.span() - covered, 0);
  axis.before = mode == Padding::Same ? total / 2 : total - total / 2;
  axis.after = total - axis.before;
}

Size count_windows(const SlidingAxis& axis, bool ceil_mode) {
  const int64_t slack = axis.before + axis.after - axis.span();
  if (!axis.input.is_number()) return axis.stride == 1 && slack == -1 ? axis.input : Size();
  const int64_t input = axis.input.number();
  const int64_t room = input + slack + (ceil_mode ? axis.stride - 1 : 0);
  if (room < 0 || input == 0) {
    throw InvalidArgument("a window of ", axis.span(), " cells does not fit into ", input, " with ",
                          axis.before + axis.after, " of padding");
  }
  const int64_t last = room / axis.stride;
  const bool starts_in_padding = ceil_mode && last * axis.stride >= input + axis.before;
  return starts_in_padding ? last : last + 1;
}

}  // namespace

Attributes window_attributes(const Window& window, Value x) {
  require_rank(x.type(), 3, 5);
  const int axes = x.rank() - 2;
  return {{"strides", window.stride.expand(axes, "stride", 1)},
          {"dilations", window.dilation.expand(axes, "dilation", 1)},
          {"padding", std::string(enum_names(window.padding.mode)[window.padding.mode])},
          {"pads_before", window.padding.before.expand(axes, "padding", 0)},
          {"pads_after", window.padding.after.expand(axes, "padding", 0)}};
}

std::vector<SlidingAxis> slide(const Sizes& input, const std::vector<int64_t>& kernel,
                               const Attributes& attributes) {
  const bool ceil_mode = is_set(attributes, "ceil_mode");
  std::vector<SlidingAxis> axes = read_axes(std::ssize(input) - 2, kernel, attributes);
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].input = input[i + 2];
    apply_mode(axes[i], read_mode(attributes));
    axes[i].output = count_windows(axes[i], ceil_mode);
  }
  return axes;
}

std::vector<SlidingAxis> slide_back(const Sizes& output, const std::vector<int64_t>& kernel,
                                    const Attributes& attributes) {
  const int count = std::ssize(output) - 2;
  const Padding::Mode mode = read_mode(attributes);
  const std::vector<int64_t> extra =
      Extent(attributes.integers("output_padding")).expand(count, "output_padding", 0);
  std::vector<SlidingAxis> axes = read_axes(count, kernel, attributes);
  for (int i = 0; i < count; ++i) {
    SlidingAxis& axis = axes[i];
    if (mode == Padding::Causal) throw InvalidArgument("a transposed window cannot be Causal");
    if (extra[i] >= (mode == Padding::Valid ? axis.stride : 1)) {
      throw InvalidArgument("output_padding must be below the stride, and 0 with Same padding");
    }
    axis.output = output[i + 2];
    axis.input = {};
    if (!axis.output.is_number()) continue;
    const int64_t reach =
        mode == Padding::Valid ? axis.span() - axis.before - axis.after + extra[i] : axis.stride;
    int64_t start = 0;
    if (__builtin_mul_overflow(axis.output.number() - 1, axis.stride, &start) || start < 0 ||
        add_sizes(start, reach).number() < 1) {
      throw InvalidArgument("the padding leaves no output for an input of ", output);
    }
    axis.input = start + reach;
    apply_mode(axis, mode);
  }
  return axes;
}

}  // namespace weft::internal
