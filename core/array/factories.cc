#include "weft/core/array/factories.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace weft {
namespace {

/// The array of `function(0)`, `function(1)`, ...
template <typename Function>
auto tabulate(const Shape& shape, const Function& function) {
  return detail::generate(shape, [&, index = int64_t{0}]() mutable { return function(index++); });
}

/// A multiple of 2^-53 in [0, 1).
double unit_double(const Random& random, uint64_t index) {
  return static_cast<double>(random.bits(index) >> 11) * 0x1p-53;
}

}  // namespace

Tensor detail::integer_range(int64_t start, int64_t stop, int64_t step) {
  // Unsigned, because the distance between two integers may not be one.
  const auto unsigned_step = static_cast<uint64_t>(step);
  const uint64_t distance =
      step > 0 ? static_cast<uint64_t>(stop) - start : static_cast<uint64_t>(start) - stop;
  const bool is_empty = step == 0 || (step > 0 ? start >= stop : start <= stop);
  const uint64_t count =
      is_empty ? 0 : (distance - 1) / (step > 0 ? unsigned_step : -unsigned_step) + 1;
  if (step == 0 || !std::in_range<int64_t>(count)) {
    throw InvalidArgument("cannot count from ", start, " to ", stop, " in steps of ", step);
  }
  return tabulate({static_cast<int64_t>(count)},
                  [&](int64_t i) { return static_cast<int64_t>(start + i * unsigned_step); });
}

Tensor detail::real_range(double start, double stop, double step) {
  const double count = std::ceil((stop - start) / step);
  if (!std::isfinite(count) || count >= 0x1p63) {
    throw InvalidArgument("cannot count from ", start, " to ", stop, " in steps of ", step);
  }
  return tabulate({static_cast<int64_t>(std::max(count, 0.0))},
                  [&](int64_t i) { return start + i * step; });
}

Tensor detail::evenly_spaced(double first, double last, int64_t count) {
  const double intervals = std::max<double>(static_cast<double>(count) - 1, 1);
  return tabulate({count}, [&](int64_t i) { return std::lerp(first, last, i / intervals); });
}

Tensor detail::uniform_tensor(DType dtype, const Shape& shape, const Random& random, double low,
                              double high) {
  if (dtype == DType::F32) {
    Tensor tensor = Tensor::uninitialized(dtype, shape);
    random.fill_uniform(tensor.mutable_values<float>(), low, high);
    return tensor;
  }
  if (low > high || !std::isfinite(high - low)) {
    throw InvalidArgument("cannot draw uniform numbers from [", low, ", ", high, ")");
  }
  const double largest = std::nextafter(high, low);
  return tabulate(shape, [&](int64_t i) {
    return std::min(low + unit_double(random, i) * (high - low), largest);
  });
}

Tensor detail::normal_tensor(DType dtype, const Shape& shape, const Random& random, double mean,
                             double deviation) {
  if (dtype == DType::F32) {
    Tensor tensor = Tensor::uninitialized(dtype, shape);
    random.fill_normal(tensor.mutable_values<float>(), mean, deviation);
    return tensor;
  }
  if (deviation < 0 || !std::isfinite(deviation) || !std::isfinite(mean)) {
    throw InvalidArgument("cannot draw normal numbers of mean ", mean, " and deviation ",
                          deviation);
  }
  const Random own = random.fork("normal");
  return tabulate(shape, [&](int64_t i) {  // The Box-Muller transform.
    const double radius = std::sqrt(-2 * std::log(1 - unit_double(own, 2 * i)));
    return mean + deviation * radius * std::cos(2 * std::numbers::pi * unit_double(own, 2 * i + 1));
  });
}

void detail::require_room(const Shape& shape, int64_t available) {
  if (available < shape.num_elements()) {
    throw InvalidArgument("shape ", shape, " needs ", shape.num_elements(),
                          " elements, but the buffer has ", available);
  }
}

NdArray<bool> of_booleans(const Shape& shape) { return zeros<bool>(shape); }
NdArray<int8_t> of_bytes(const Shape& shape) { return zeros<int8_t>(shape); }
NdArray<int16_t> of_shorts(const Shape& shape) { return zeros<int16_t>(shape); }
NdArray<int32_t> of_ints(const Shape& shape) { return zeros<int32_t>(shape); }
NdArray<int64_t> of_longs(const Shape& shape) { return zeros<int64_t>(shape); }
NdArray<float> of_floats(const Shape& shape) { return zeros<float>(shape); }
NdArray<double> of_doubles(const Shape& shape) { return zeros<double>(shape); }

NdArray<int64_t> random_integers(const Shape& shape, const Random& random, int64_t low,
                                 int64_t high) {
  if (low >= high) throw InvalidArgument("cannot draw integers from [", low, ", ", high, ")");
  const uint64_t width = static_cast<uint64_t>(high) - low;
  const uint64_t surplus = -width % width;  // Draws below this would favour the small results.
  return tabulate(shape, [&](int64_t i) {
    uint64_t bits = random.bits(i);
    for (uint64_t retry = 0; bits < surplus; ++retry) bits = random.fork(retry).bits(i);
    return static_cast<int64_t>(low + bits % width);
  });
}

}  // namespace weft
