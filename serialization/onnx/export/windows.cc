// Convolution and pooling.
#include <algorithm>
#include <limits>

#include "weft/ops/ir/sliding.h"
#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

using Axes = std::vector<SlidingAxis>;

Integers each(const Axes& axes, int64_t SlidingAxis::* member) {
  Integers values;
  for (const SlidingAxis& axis : axes) values.push_back(axis.*member);
  return values;
}

Integers pads_of(const Axes& axes) {
  Integers pads = each(axes, &SlidingAxis::before);
  std::ranges::copy(each(axes, &SlidingAxis::after), std::back_inserter(pads));
  return pads;
}

Axes unpadded(Axes axes) {
  for (SlidingAxis& axis : axes) axis.before = axis.after = 0;
  return axes;
}

bool is_dilated(const Axes& axes) {
  return std::ranges::any_of(axes, [](const SlidingAxis& axis) { return axis.dilation > 1; });
}

/// With the axes' padding, unless `auto_pad` names a rule for it.
Attributes window_settings(const Axes& axes, const std::string& auto_pad = "") {
  Attributes settings = {{"kernel_shape", each(axes, &SlidingAxis::kernel)},
                         {"strides", each(axes, &SlidingAxis::stride)}};
  if (is_dilated(axes)) settings.set("dilations", each(axes, &SlidingAxis::dilation));
  if (auto_pad.empty()) {
    settings.set("pads", pads_of(axes));
  } else {
    settings.set("auto_pad", auto_pad);
  }
  return settings;
}

Integers kernel_of(const TensorType& weight) {
  const Shape shape = weight.shape();
  return {shape.begin() + 2, shape.end()};
}

/// The windows of a node over its first input.
class Windows {
 public:
  Windows(const Call& call, const Integers& kernel)
      : axes(slide(call.type().sizes, kernel, call.attributes)),
        out_(call.out),
        mode_(call.attributes.text("padding")) {}

  /// Whether the padding depends on sizes that are not known yet.
  bool is_open() const {
    return std::ranges::any_of(axes, [&](const SlidingAxis& axis) { return is_open(axis); });
  }

  /// ONNX's name for padding that is open. ONNX Runtime refuses it with dilation, and lets it go
  /// below zero if a stride is longer than its window.
  std::string auto_pad() const {
    const auto skips = [](const SlidingAxis& axis) { return axis.stride > axis.kernel; };
    if (!is_open() || is_dilated(axes) || std::ranges::any_of(axes, skips)) return "";
    return mode_ == "Same" ? "SAME_UPPER" : "SAME_LOWER";
  }

  /// Puts the padding into a node of its own.
  Wire padded(Wire x, double fill) const {
    Wires before = {out_.integers({0, 0})};
    Wires after = before;
    for (int64_t position = 2; const SlidingAxis& axis : axes) {
      const Wire size = out_.slice(out_.shape(x), 0, position, position + 1);
      const Wires ends = is_open(axis)
                             ? same_padding(axis, size)
                             : Wires{out_.integers({axis.before}), out_.integers({axis.after})};
      before.push_back(ends[0]);
      after.push_back(ends[1]);
      ++position;
    }
    before.insert(before.end(), after.begin(), after.end());
    return out_.node("Pad", {x, out_.concatenate(before, 0), out_.number(fill, x.dtype)});
  }

  bool is_same() const { return mode_.starts_with("Same"); }

  Axes axes;

 private:
  bool is_open(const SlidingAxis& axis) const {
    return is_same() && !axis.input.is_number() && axis.stride > 1 && axis.span() > 1;
  }

  /// The total depends only on the size's remainder by the stride.
  Wires same_padding(const SlidingAxis& axis, Wire size) const {
    const Wire last = out_.node("Sub", {size, out_.integers({1})});
    const Wire covered = out_.node("Mod", {last, out_.integers({axis.stride})});
    const Wire wanted = out_.node("Sub", {out_.integers({axis.span() - 1}), covered});
    const Wire zero = out_.integers({0});
    const Wire total = out_.where(out_.test("Less", {wanted, zero}), zero, wanted);
    const Wire fewer = out_.node("Div", {total, out_.integers({2})});
    const Wire more = out_.node("Sub", {total, fewer});
    return mode_ == "Same" ? Wires{fewer, more} : Wires{more, fewer};
  }

  Writer& out_;
  std::string mode_;
};

Wires write_convolution(const Call& call) {
  const Windows windows(call, kernel_of(call.type(1)));
  Wires inputs = call.inputs;
  Attributes settings = window_settings(windows.axes, windows.auto_pad());
  if (windows.is_open() && windows.auto_pad().empty()) {
    inputs[0] = windows.padded(inputs[0], 0);
    settings = window_settings(unpadded(windows.axes));
  }
  settings.set("group", call.attributes.integer("groups"));
  return {call.out.node("Conv", inputs, settings)};
}

Wires write_transposed(const Call& call) {
  // The padding is the same for every input that is large enough, so one stands for all.
  constexpr int64_t kLarge = std::numeric_limits<int32_t>::max();
  const Axes axes =
      slide_back(Sizes(call.type().rank(), kLarge), kernel_of(call.type(1)), call.attributes);
  Integers extra;
  for (const SlidingAxis& axis : axes) {
    const int64_t covered = (kLarge - 1) * axis.stride + axis.span() - axis.before - axis.after;
    extra.push_back(axis.input.number() - covered);
  }
  Attributes settings = window_settings(axes);
  settings.set("output_padding", extra);
  settings.set("group", call.attributes.integer("groups"));
  return {call.out.node("ConvTranspose", call.inputs, settings)};
}

/// Axes whose end padding makes room for the windows that ceil mode adds. ONNX's own ceil mode is
/// avoided, because its versions and runtimes disagree on a window that starts in the padding.
Axes with_overhang(Axes axes) {
  for (SlidingAxis& axis : axes) {
    const int64_t most = std::min(axis.after + axis.stride - 1, axis.span() - 1);
    if (axis.input.is_number()) {
      const int64_t end = (axis.output.number() - 1) * axis.stride + axis.span() - axis.before;
      axis.after = std::max(axis.after, end - axis.input.number());
    } else {
      axis.after = most;
    }
  }
  return axes;
}

/// ONNX Runtime takes no more, even where dilation makes the window longer.
bool pads_fit_kernel(const Axes& axes) {
  return std::ranges::all_of(axes, [](const SlidingAxis& axis) {
    return std::max(axis.before, axis.after) < axis.kernel;
  });
}

/// With a plain zero it would move a Pad back into the pooling, and then refuse the result.
constexpr double kZero = -0.0;

/// Windows whose padding counts for nothing.
Wire pool_inside(Writer& out, Wire x, const Windows& windows, bool is_max) {
  const std::string_view type = is_max ? "MaxPool" : "AveragePool";
  if (windows.is_open() ? !windows.auto_pad().empty() : pads_fit_kernel(windows.axes))
    return out.node(type, {x}, window_settings(windows.axes, windows.auto_pad()));
  const auto pool = [&](Wire values, double fill) {
    return out.node(type, {windows.padded(values, fill)}, window_settings(unpadded(windows.axes)));
  };
  if (is_max) return pool(x, -std::numeric_limits<double>::infinity());
  const Wire ones = out.node("Expand", {out.number(1, x.dtype), out.shape(x)});
  return out.node("Div", {pool(x, kZero), pool(ones, kZero)});
}

Wires write_pool(const Call& call) {
  Windows windows(call, call.attributes.integers("kernel"));
  const Axes given = windows.axes;
  const bool overhangs = is_set(call.attributes, "ceil_mode") && !windows.is_same();
  const Axes whole = overhangs ? with_overhang(given) : given;
  const bool has_padding = windows.is_open() || pads_of(given) != pads_of(unpadded(given));
  if (!is_set(call.attributes, "count_padding") || !has_padding) {
    windows.axes = whole;
    const bool is_max = !call.attributes.contains("count_padding");
    const Wire x = call.out.cast(call.inputs[0], DType::F32);
    return {call.out.cast(pool_inside(call.out, x, windows, is_max), call.results[0].dtype)};
  }
  if (!windows.is_open() && pads_of(whole) == pads_of(given) && pads_fit_kernel(given)) {
    Attributes settings = window_settings(given);
    settings.set("count_include_pad", 1);
    return {call.out.node("AveragePool", call.inputs, settings)};
  }
  // The padding counts, but the overhang does not.
  const Wire x = windows.padded(call.inputs[0], kZero);
  Axes rest = unpadded(given);
  for (size_t i = 0; i < rest.size(); ++i) rest[i].after = whole[i].after - given[i].after;
  if (!overhangs) return {call.out.node("AveragePool", {x}, window_settings(rest))};
  windows.axes = rest;
  return {pool_inside(call.out, x, windows, false)};
}

}  // namespace

Rules window_rules() {
  return {
      {"convolution", write_convolution},
      {"convolution_transposed", write_transposed},
      {"pool", write_pool},
  };
}

}  // namespace weft::internal::exporting
