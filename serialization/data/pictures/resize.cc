// To give the same bytes as Pillow, this rounds where it does: the weights to 22 bits, and the
// pixels to 8 after the horizontal pass and again after the vertical one.
#include "weft/serialization/data/pictures/resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace weft::internal {
namespace {

using Filter = ImagePreprocessing::Filter;

constexpr int kWeightBits = 22;
constexpr int32_t kOne = 1 << kWeightBits;

/// The weights of the source positions first, first + 1, ... in one position of the result.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

double triangle(double distance) { return std::max(1 - distance, 0.0); }

/// Keys' cubic with a = -1/2.
double cubic(double distance) {
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
}

/// The filter widens with the reduction, so that every pixel counts.
Taps filter_at(int64_t position, double step, int64_t from, Filter filter) {
  const double stretch = std::max(step, 1.0);
  const double radius = filter == Filter::Bicubic ? 2 * stretch : stretch;
  const double centre = (static_cast<double>(position) + 0.5) * step;
  const auto nearest = [&](double edge) {
    return std::clamp<int64_t>(static_cast<int64_t>(std::floor(edge + 0.5)), 0, from);
  };
  Taps taps = {.first = nearest(centre - radius)};
  std::vector<double> exact;
  double total = 0;
  for (int64_t source = taps.first; source < nearest(centre + radius); ++source) {
    const double distance = std::abs((static_cast<double>(source) - centre + 0.5) * (1 / stretch));
    total += exact.emplace_back(filter == Filter::Bicubic ? cubic(distance) : triangle(distance));
  }
  taps.weights.reserve(exact.size());
  for (const double weight : exact) {
    taps.weights.push_back(static_cast<int32_t>(std::lround(weight / total * kOne)));
  }
  return taps;
}

/// Positions outside the picture have no weights.
std::vector<Taps> taps_for(int64_t from, const Window& window, Filter filter) {
  const double step = static_cast<double>(from) / static_cast<double>(window.resized);
  const int64_t begin = std::max<int64_t>(window.first, 0);
  const int64_t end = std::min(window.first + window.count, window.resized);
  std::vector<Taps> all(window.count);
  if (filter == Filter::Nearest || from == window.resized) {
    // Adding up the steps settles a centre that falls between two pixels as Pillow does.
    double centre = step / 2;
    for (int64_t position = 0; position < end; ++position) {
      const int64_t source = std::min(static_cast<int64_t>(centre), from - 1);
      if (position >= begin) all[position - window.first] = {source, {kOne}};
      centre += step;
    }
    return all;
  }
  for (int64_t position = begin; position < end; ++position) {
    all[position - window.first] = filter_at(position, step, from, filter);
  }
  return all;
}

uint8_t rounded(int32_t sum) {
  return static_cast<uint8_t>(std::clamp((sum + kOne / 2) >> kWeightBits, 0, 255));
}

/// Deep pixels are neither rounded nor clamped, as in Pillow's mode "F".
float rounded(double sum) { return static_cast<float>(sum / kOne); }

template <typename Pixel, typename Sum>
void resize_line(const Pixel* in, const std::vector<Taps>& columns, Pixel* out) {
  for (const Taps& column : columns) {
    const Pixel* const pixels = in + column.first;
    const int32_t* const weights = column.weights.data();
    const size_t count = column.weights.size();
    Sum sum = 0;
    for (size_t tap = 0; tap < count; ++tap) sum += static_cast<Sum>(weights[tap]) * pixels[tap];
    *out++ = rounded(sum);
  }
}

template <typename Pixel, typename Sum>
Tensor resize_planes(const Tensor& image, const Window& rows, const Window& columns,
                     Filter filter) {
  const Shape& from = image.shape();
  const std::vector<Taps> row_taps = taps_for(from[1], rows, filter);
  const std::vector<Taps> column_taps = taps_for(from[2], columns, filter);
  const int64_t width = columns.count;
  Tensor result = Tensor::uninitialized(image.dtype(), {from[0], rows.count, width});
  Pixel* out = result.mutable_values<Pixel>().data();

  // The rows of the horizontal pass that are in the filter's reach, in a ring.
  int64_t reach = 1;
  for (const Taps& row : row_taps) reach = std::max<int64_t>(reach, std::ssize(row.weights));
  std::vector<Pixel> ring(reach * width);
  std::vector<Sum> line(width);
  Sum* const sums = line.data();
  for (int64_t channel = 0; channel < from[0]; ++channel) {
    const Pixel* const plane = image.values<Pixel>().data() + channel * from[1] * from[2];
    int64_t ready = 0;
    for (const Taps& row : row_taps) {
      std::ranges::fill(line, 0);
      for (int64_t source = row.first; const Sum weight : row.weights) {
        Pixel* const pixels = &ring[source % reach * width];
        if (source >= ready) resize_line<Pixel, Sum>(plane + source * from[2], column_taps, pixels);
        ready = std::max(ready, ++source);
#pragma omp simd
        for (int64_t column = 0; column < width; ++column) sums[column] += weight * pixels[column];
      }
      out = std::ranges::transform(line, out, [](Sum sum) { return rounded(sum); }).out;
    }
  }
  return result;
}

}  // namespace

Tensor resize(const Tensor& image, const Window& rows, const Window& columns, Filter filter) {
  return image.dtype() == DType::U8 ? resize_planes<uint8_t, int32_t>(image, rows, columns, filter)
                                    : resize_planes<float, double>(image, rows, columns, filter);
}

}  // namespace weft::internal
