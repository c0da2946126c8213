// Resize, one axis at a time. The cells to read and their weights depend only on sizes, so the
// compiler folds them into constants, and what is left to run is a few gathers.
#include <algorithm>

#include "weft/serialization/onnx/import/interpolation.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

/// Positions are worked out in f32, as ONNX Runtime does, so that they round to the same cells.
Value real(Value number) { return cast(number, DType::F32); }

struct Axis {
  int index = 0;
  Value input;
  Value output;
  Value scale;
  /// The region of interest, as shares of the axis.
  Value start;
  Value end;
};

class Resizer {
 public:
  explicit Resizer(Call& call)
      : call_(call),
        is_old_(call.version() < 11),
        mode_(call.choice("mode", {"nearest", "linear", "cubic", "bilinear"})),
        placing_(
            call.choice("coordinate_transformation_mode",
                        {"asymmetric", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                         "align_corners", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(call.choice("nearest_mode",
                              {"", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        policy_(call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
        cubic_slope_(call.get_or("cubic_coeff_a", 0.0)),
        outside_(call.get_or("extrapolation_value", 0.0)),
        excludes_outside_(call.flag("exclude_outside")),
        smooths_(call.flag("antialias")) {}

  Value run() {
    Value x = call_.input(0);
    if (mode_ != "nearest" && !is_floating(x.dtype())) {
      throw Unsupported("implementations disagree on how to round interpolated integers");
    }
    std::optional<Value> is_inside;

    for (const Axis& axis : read_axes()) {
      const Value stays = equal(axis.scale, 1) & equal(axis.start, 0) & equal(axis.end, 1);
      if (known_number(stays) == 1) continue;
      const Value at = place(axis);
      x = emit("prefer", {mode_ == "nearest" ? pick_nearest(x, axis, at) : interpolate(x, axis, at),
                          stays, x});
      if (placing_ != "tf_crop_and_resize") continue;
      const Value here = along_axis((at >= 0) & (at <= real(axis.input - 1)), x, axis.index);
      is_inside = is_inside ? *is_inside & here : here;
    }
    return is_inside ? where(*is_inside, x, outside_) : x;
  }

 private:
  std::optional<Value> nonempty_input(size_t index) const {
    if (!call_.has_input(index) || call_.input(index).fixed_size(0) == 0) return std::nullopt;
    return call_.input(index);
  }

  std::optional<Value> read_scales() {
    if (!call_.has("scales")) return nonempty_input(is_old_ ? 1 : 2);
    const auto& scales = call_.get<std::vector<double>>("scales");
    return real(call_.constant(Tensor::of({std::ssize(scales)}, scales)));
  }

  std::vector<Axis> read_axes() {
    const Value x = call_.input(0);
    const std::optional<Value> listed = call_.has("axes") ? call_.list("axes", 0) : std::nullopt;
    const int64_t length = listed ? listed->fixed_size(0) : x.rank();
    const auto spread = [&](Value list, double otherwise) {
      require_vector(list.type(), length, "list of numbers per axis");
      return per_axis(list, listed, x.rank(), otherwise);
    };
    const std::optional<Value> scales = read_scales();
    const std::optional<Value> sizes = nonempty_input(3);
    if (scales.has_value() == sizes.has_value())
      throw InvalidArgument("it needs either scales or sizes");
    const Values wanted = scales ? spread(*scales, 1) : spread(*sizes, 0);
    const Values is_listed =
        select_axes(listed ? *listed : iota(call_.constant(x.rank())), x.rank());
    Values starts(x.rank(), real(call_.constant(0)));
    Values ends(x.rank(), real(call_.constant(1)));
    if (placing_ == "tf_crop_and_resize") {
      starts = spread(real(slice(call_.input(1), 0, 0, length)), 0);
      ends = spread(real(slice(call_.input(1), 0, length)), 1);
    }

    std::vector<Axis> axes;
    for (int i = 0; i < x.rank(); ++i) {
      if (known_number(is_listed[i]) == 0) continue;
      const Value input = size_of(x, i);
      const Value output = settle(scales ? floor(real(input) * wanted[i]) : wanted[i]);
      axes.push_back(
          {i, input, output, scales ? wanted[i] : real(output) / real(input), starts[i], ends[i]});
    }
    if (sizes && policy_ != "stretch" && !axes.empty()) keep_aspect_ratio(axes);
    is_scaled_ = scales.has_value();
    return axes;
  }

  void keep_aspect_ratio(std::vector<Axis>& axes) const {
    Value scale = axes[0].scale;
    for (const Axis& axis : axes)
      scale = policy_ == "not_larger" ? minimum(scale, axis.scale) : maximum(scale, axis.scale);
    for (Axis& axis : axes) {
      axis.scale = scale;
      axis.output = settle(floor(real(axis.input) * scale + 0.5));
    }
  }

  /// Where in the input each cell of the output lies.
  Value place(const Axis& axis) const {
    const Value cells = real(iota(axis.output));
    const Value input = real(axis.input);
    const Value output = real(axis.output);
    const Value centres = (cells + 0.5) / axis.scale - 0.5;
    if (placing_ == "half_pixel") return centres;
    if (placing_ == "half_pixel_symmetric")
      return centres + input / 2 * (1 - output / (input * axis.scale));
    if (placing_ == "pytorch_half_pixel") return where(output > 1, centres, 0);
    if (placing_ == "asymmetric") return cells / axis.scale;
    if (placing_ == "tf_half_pixel_for_nn") return (cells + 0.5) / axis.scale;
    const Value from = axis.start * (input - 1);
    const Value extent = (axis.end - axis.start) * (input - 1);
    const Value only = placing_ == "align_corners" ? from : from + extent / 2;
    const Value spread = where(output > 1, from + cells * extent / (output - 1), only);
    if (!is_scaled_) return spread;
    // ONNX's tests space the cells by the fractional size, and its text and ONNX Runtime by the
    // whole one.
    return check(spread, abs(input * axis.scale - output) < 1e-3,
                 "implementations disagree on aligning corners when a scaled size is not whole; "
                 "give sizes in place of scales");
  }

  Value pick(Value x, const Axis& axis, Value cells) const {
    return take(x, minimum(maximum(cast(cells, DType::I64), 0), axis.input - 1), axis.index);
  }

  Value pick_nearest(Value x, const Axis& axis, Value at) const {
    if (is_old_) return pick(x, axis, where(axis.scale < 1, ceil(at), floor(at)));
    if (rounding_ == "floor" || rounding_ == "ceil")
      return pick(x, axis, rounding_ == "floor" ? floor(at) : ceil(at));
    return pick(x, axis, rounding_ == "round_prefer_ceil" ? floor(at + 0.5) : ceil(at - 0.5));
  }

  Value interpolate(Value x, const Axis& axis, Value at) const {
    const int64_t support = mode_ == "cubic" ? 2 : 1;
    // Against aliasing, the filter widens by as much as the axis shrinks.
    const Value stretch = smooths_ ? minimum(axis.scale, 1) : real(call_.constant(1));
    const Value radius = settle(ceil(support / stretch));
    const Value cells = unsqueeze(real(iota(radius * 2) - radius + 1), 1) + floor(at);
    const Value distance = (cells - at) * stretch;
    Value weights =
        mode_ == "cubic" ? cubic_weight(distance, cubic_slope_) : linear_weight(distance);
    if (excludes_outside_) weights = where((cells >= 0) & (cells < real(axis.input)), weights, 0);
    if (excludes_outside_ || smooths_) weights /= sum(weights, {0}, true);
    weights = cast(weights, x.dtype());
    if (smooths_) {
      const Value spread =
          reshape(weights, sizes_of(weights) + SizeList(x.rank() - axis.index - 1, 1));
      return sum(pick(x, axis, cells) * spread, {axis.index});
    }
    std::optional<Value> total;
    for (int64_t tap = 0; tap < 2 * support; ++tap) {
      const auto row = [tap](Value table) { return squeeze(slice(table, 0, tap, tap + 1), 0); };
      const Value term = pick(x, axis, row(cells)) * along_axis(row(weights), x, axis.index);
      total = total ? *total + term : term;
    }
    return *total;
  }

  Call& call_;
  bool is_old_;
  std::string mode_;
  std::string placing_;
  std::string rounding_;
  std::string policy_;
  double cubic_slope_;
  double outside_;
  bool excludes_outside_;
  bool smooths_;
  bool is_scaled_ = false;
};

Outputs resize(Call& call) { return Resizer(call).run(); }

}  // namespace

Operators resize_operators() { return {{"Resize", resize}, {"Upsample", resize}}; }

}  // namespace weft::internal
