// The functions of values that need no op of their own.
#include "weft/ops/families/compositions.h"

#include <limits>
#include <numbers>

#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"

namespace weft {
namespace internal {

Value positions_along(Value x, int axis) { return along_axis(iota(size_of(x, axis)), x, axis); }

Value position_of_extreme(Value x, int axis, bool largest, bool last) {
  Value is_extreme = equal(x, largest ? max(x, {axis}, true) : min(x, {axis}, true));
  if (is_floating(x.dtype())) is_extreme = is_extreme | not_equal(x, x);
  const Value positions = positions_along(x, axis);
  return last ? max(where(is_extreme, positions, 0), {axis}, true)
              : min(where(is_extreme, positions, size_of(x, axis)), {axis}, true);
}

Values norm_gradients(Value x, Value scale, Value g, const Axes& axes, int channels,
                      double epsilon) {
  const Value deviation = sqrt(variance(x, axes, true) + epsilon);
  const Value normal = (x - mean(x, axes, true)) / deviation;
  const Value scaled = g * along_axis(scale, x, channels);
  const auto by_channel = [&](Value terms) {
    return x.rank() == 1 ? terms : sum(terms, axes_except(x, channels));
  };
  return {
      (scaled - mean(scaled, axes, true) - normal * mean(scaled * normal, axes, true)) / deviation,
      by_channel(g * normal), by_channel(g)};
}

// By Box and Muller's transform.
Value normal_from(Value first, Value second) {
  return sqrt(log(1 - first) * -2) * cos(second * (2 * std::numbers::pi));
}

}  // namespace internal

namespace {

Value find_extreme(Value x, int64_t axis, bool keep_axis, bool largest) {
  const Value found = internal::position_of_extreme(x, normalize_axis(axis, x.rank()), largest);
  return keep_axis ? found : squeeze(found, axis);
}

}  // namespace

Value full_like(Value x, double number) {
  return broadcast_to(scalar_like(x, number), sizes_of(x));
}

Value zeros_like(Value x) { return full_like(x, 0); }

Value ones_like(Value x) { return full_like(x, 1); }

Value one_hot(Value classes, int64_t count) {
  if (!is_integer(classes.dtype()))
    throw InvalidArgument("one_hot: class numbers must be integers, not ", classes.type());
  if (count < 1) throw InvalidArgument("one_hot: there cannot be ", count, " classes");
  const Value all = iota(constant(classes, Tensor::scalar(count)));
  // Looking a number up checks it.
  const Value checked =
      internal::emit("take", {all, cast(classes, DType::I64)}, {{"axis", 0}, {"noun", "class"}});
  return cast(equal(unsqueeze(checked, -1), all), DType::F32);
}

Value cumsum(Value x, int64_t axis) {
  return internal::emit("cumulative_sum", {x}, {{"axis", axis}});
}

Value variance(Value x, const Axes& axes, bool keep_axes, int64_t correction) {
  if (!is_floating(x.dtype())) throw InvalidArgument("variance: it is not defined on ", x.type());
  const Value squares = square(x - mean(x, axes, true));
  if (correction == 0) return mean(squares, axes, keep_axes);
  return sum(squares, axes, keep_axes) /
         maximum(sum(ones_like(x), axes, keep_axes) - correction, 0);
}

Value logsumexp(Value x, const Axes& axes, bool keep_axes) {
  const Value peak = stop_gradient(max(x, axes, true));
  const Value shift = where(abs(peak) < std::numeric_limits<double>::infinity(), peak, 0);
  const Value logs = log(sum(exp(x - shift), axes, keep_axes));
  return logs + reshape(shift, sizes_of(logs));
}

Value argmax(Value x, int64_t axis, bool keep_axis) {
  return find_extreme(x, axis, keep_axis, true);
}

Value argmax(Value x) { return argmax(reshape(x, {-1}), 0); }

Value argmin(Value x, int64_t axis, bool keep_axis) {
  return find_extreme(x, axis, keep_axis, false);
}

Value argmin(Value x) { return argmin(reshape(x, {-1}), 0); }

}  // namespace weft
