// Fourier transforms, as products with a table of sines and cosines, and the windows for them.
#include <numbers>

#include "weft/ops/neural.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

/// The table grows with the square of the length.
constexpr int64_t kLongestTransform = 2048;

/// [..., length, 1 or 2] -> [..., frequencies, 2], the last axis being the real and imaginary
/// parts.
Value transform(Value signal, bool is_one_sided) {
  const int64_t parts = signal.fixed_size(-1);
  if (parts != 1 && parts != 2)
    throw InvalidArgument("the last axis of ", signal.type(), " must be 1 or 2");
  if (is_one_sided && parts == 2) throw InvalidArgument("a one-sided transform takes real numbers");
  const Value size = size_of(signal, -2);
  const Value length =
      settle(check(size, size <= kLongestTransform,
                   join_text("a transform may have at most ", kLongestTransform, " points")));
  const Value turns = unsqueeze(iota(length), 1) * iota(is_one_sided ? length / 2 + 1 : length);
  const Value angles = cast(turns - turns / length * length, DType::F64) * (-2 * std::numbers::pi) /
                       cast(length, DType::F64);
  const Values given = split(swap_axes(cast(signal, DType::F64), -1, -2), -2, parts);
  Value real = matmul(given[0], cos(angles));
  Value imaginary = matmul(given[0], sin(angles));
  if (parts == 2) {
    real -= matmul(given[1], sin(angles));
    imaginary += matmul(given[1], cos(angles));
  }
  return swap_axes(concatenate({real, imaginary}, -2), -1, -2);
}

Outputs fourier_transform(Call& call) {
  // ONNX's test of it expects one FFT's rounding errors, which the exact result does not have.
  if (call.flag("inverse")) throw Unsupported("the inverse transform is not supported");
  const auto along = [&](Value x, int64_t axis) {
    if (normalize_axis(axis, x.rank()) == x.rank() - 1)
      throw InvalidArgument("the last axis holds the parts of a number");
    if (call.has_input(1)) {
      const Value length = settle(scalar(call.input(1)));
      x = slice(pad_axis(x, axis, 0, maximum(length - size_of(x, axis), 0)), axis, 0, length);
    }
    return swap_axes(transform(swap_axes(x, axis, -2), call.flag("onesided")), axis, -2);
  };
  const Value x = call.input(0);
  if (!call.has_input(2)) return along(x, call.get_or<int64_t>("axis", -2));
  const Value axis = scalar(call.input(2));
  if (const auto known = known_integers(axis)) return along(x, known->front());

  const Value parts = around_axis(x, axis);
  const int64_t last = x.fixed_size(-1);
  const Value spectrum =
      along(reshape(parts, sizes_of(parts, 0, 2) + SizeList{size_of(parts, 2) / last, last}), 1);
  SizeList sizes;
  for (const Value is_chosen : select_axes(unsqueeze(axis, 0), x.rank()))
    sizes.emplace_back(
        where(equal(is_chosen, 1), size_of(spectrum, 1), size_of(x, std::ssize(sizes))));
  sizes.back() = 2;
  return reshape(spectrum, sizes);
}

Outputs short_time_transform(Call& call) {
  const Value signal = call.input(0).rank() == 2 ? unsqueeze(call.input(0), 2) : call.input(0);
  require_rank(signal.type(), 3, 3);
  const Value step = settle(scalar(call.input(1)));
  const Value length =
      call.has_input(3) ? settle(scalar(call.input(3))) : size_of(call.input(2), 0);
  const Value starts = iota(settle((size_of(signal, 1) - length) / step + 1)) * step;
  Value frames = take(signal, unsqueeze(starts, 1) + iota(length), 1);
  if (call.has_input(2)) frames *= unsqueeze(call.input(2), 1);
  return transform(frames, call.flag("onesided"));
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", by_definition}, {"DFT", fourier_transform},
      {"HammingWindow", by_definition},  {"HannWindow", by_definition},
      {"STFT", short_time_transform},
  };
}

}  // namespace weft::internal
