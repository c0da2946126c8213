#include "weft/serialization/onnx/import/looks.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace weft::internal {

bool could_train(const Tensor& tensor) {
  return is_floating(tensor.dtype()) && tensor.dtype() != DType::F64 && tensor.num_elements() > 0;
}

int64_t long_axes(const Tensor& tensor) {
  return tensor.rank() - std::ranges::count(tensor.shape(), 1);
}

bool is_uniform(const Tensor& tensor) {
  const std::vector<float> values = tensor.to_vector<float>();
  return std::ranges::count(values, values[0]) == std::ssize(values);
}

bool is_pattern(const Tensor& tensor) {
  const std::vector<float> values = tensor.to_vector<float>();
  if (!std::ranges::all_of(values, [](float value) { return std::abs(value) < 1e4F; })) return true;
  return long_axes(tensor) >= 2 && !is_uniform(tensor) &&
         std::ranges::all_of(values, [](float value) { return std::fmod(value, 0.5F) == 0; });
}

bool is_centred_grid(const Tensor& tensor) {
  if (long_axes(tensor) != 3 || tensor.shape()[tensor.rank() - 1] != 2) return false;
  const std::vector<float> x = tensor.to_vector<float>();
  return x[0] != 0 && x[0] == -x.end()[-2] && x[1] == -x.back();
}

bool is_sinusoidal(const Tensor& tensor) {
  const int64_t width = tensor.rank() < 2 ? 0 : tensor.shape()[tensor.rank() - 1];
  if (width < 4 || tensor.num_elements() < 5 * width) return false;
  // The first row may be for a class token, or for padding.
  const Tensor rows = tensor.reshape({tensor.num_elements() / width, width}).rows(1, 5);
  const std::vector<float> x = rows.to_vector<float>();
  const float largest =
      std::abs(std::ranges::max(x, {}, [](float each) { return std::abs(each); }));
  if (!(largest > 0.8F && largest <= 1) || std::equal(x.begin() + width, x.end(), x.begin()))
    return false;
  // In a wave, the two neighbours of each element add up to the same multiple of it.
  for (int64_t column = 0; column < width; ++column) {
    const auto at = [&](int64_t row) { return x[row * width + column]; };
    if (!(std::abs((at(0) + at(2)) * at(2) - (at(1) + at(3)) * at(1)) < 3e-3F)) return false;
  }
  return !is_pattern(rows);
}

}  // namespace weft::internal
