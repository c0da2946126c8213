#include "weft/serialization/internal/resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace weft::internal {
namespace {

/// The weights of the source positions first, first + 1, ... in one position of the result.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

std::vector<Taps> taps_for(int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double radius = std::max(step, 1.0);
  std::vector<Taps> all(to);
  for (int64_t position = 0; position < to; ++position) {
    const double centre = (static_cast<double>(position) + 0.5) * step;
    Taps& taps = all[position];
    taps.first = std::max<int64_t>(std::llround(centre - radius), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + radius), from);
    double total = 0;
    for (int64_t source = taps.first; source < end; ++source) {
      const double distance = std::abs(static_cast<double>(source) + 0.5 - centre);
      total += taps.weights.emplace_back(std::max(1 - distance / radius, 0.0));
    }
    for (float& weight : taps.weights) weight = static_cast<float>(weight / total);
  }
  return all;
}

}  // namespace

Tensor resize_bilinear(const Tensor& image, int64_t height, int64_t width) {
  const Shape& from = image.shape();
  Tensor result = Tensor::zeros(DType::F32, {from[0], height, width});
  const std::vector<Taps> rows = taps_for(from[1], height);
  const std::vector<Taps> columns = taps_for(from[2], width);
  float* out = result.mutable_values<float>().data();
  std::vector<float> line(from[2]);
  for (int64_t channel = 0; channel < from[0]; ++channel) {
    for (const Taps& row : rows) {
      std::ranges::fill(line, 0.0F);
      const uint8_t* in = &image.values<uint8_t>()[(channel * from[1] + row.first) * from[2]];
      for (const float weight : row.weights) {
        for (float& sum : line) sum += weight * static_cast<float>(*in++);
      }
      for (const Taps& column : columns) {
        int64_t source = column.first;
        for (const float weight : column.weights) *out += weight * line[source++];
        ++out;
      }
    }
  }
  return result;
}

}  // namespace weft::internal
