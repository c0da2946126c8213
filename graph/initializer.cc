#include "weft/graph/initializer.h"

#include <array>
#include <cmath>
#include <numeric>

#include "weft/core/error.h"

namespace weft {
namespace {

/// Gram-Schmidt on the rows of a matrix that has no more rows than columns.
void orthonormalize(std::span<float> matrix, int64_t columns) {
  std::vector<double> rows(matrix.begin(), matrix.end());
  const auto dot = [&](const double* left, const double* right) {
    return std::transform_reduce(left, left + columns, right, 0.0);
  };
  for (double* row = rows.data(); row != rows.data() + rows.size(); row += columns) {
    for (const double* earlier = rows.data(); earlier != row; earlier += columns) {
      const double overlap = dot(row, earlier);
      for (int64_t i = 0; i < columns; ++i) row[i] -= overlap * earlier[i];
    }
    const double length = std::sqrt(dot(row, row));
    for (int64_t i = 0; i < columns; ++i) row[i] /= length;
  }
  std::ranges::copy(rows, matrix.begin());
}

Tensor orthogonal_matrix(const Shape& shape, const Random& random) {
  if (shape.rank() < 2) throw InvalidArgument("an orthogonal weight needs two axes, not ", shape);
  const int64_t rows = shape[0];
  const int64_t columns = shape.num_elements() / rows;
  Tensor wide =
      Tensor::uninitialized(DType::F32, {std::min(rows, columns), std::max(rows, columns)});
  random.fill_normal(wide.mutable_values<float>());
  orthonormalize(wide.mutable_values<float>(), wide.shape()[1]);
  return (rows <= columns ? wide : wide.transpose({1, 0})).clone().reshape(shape);
}

/// Values of that kind with a scale of 1 and no offset.
Tensor draw(Initializer::Kind kind, const Shape& shape, const Random& random) {
  using enum Initializer::Kind;
  Tensor tensor = Tensor::zeros(DType::F32, shape);
  if (kind == Constant || shape.num_elements() == 0) return tensor;
  if (kind == Orthogonal) return orthogonal_matrix(shape, random);

  const auto count = static_cast<double>(shape.num_elements());
  const double fan_in = shape.rank() < 2 ? count : count / shape[0];
  const double fan_out = shape.rank() < 2 ? count : count / shape[1];
  double variance = kind == Uniform ? 1.0 / 3 : 1;
  if (kind == FanInUniform) variance = 1 / (3 * fan_in);
  if (kind == XavierUniform || kind == XavierNormal) variance = 2 / (fan_in + fan_out);
  if (kind == HeUniform || kind == HeNormal) variance = 2 / fan_in;

  if (kind == Normal || kind == XavierNormal || kind == HeNormal) {
    random.fill_normal(tensor.mutable_values<float>(), 0, std::sqrt(variance));
  } else {
    const auto bound = static_cast<float>(std::sqrt(3 * variance));
    random.fill_uniform(tensor.mutable_values<float>(), -bound, bound);
  }
  return tensor;
}

}  // namespace

std::span<const std::string_view> enum_names(Initializer::Kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"FanInUniform", "Constant", "Uniform", "Normal", "XavierUniform", "XavierNormal",
       "HeUniform", "HeNormal", "Orthogonal"});
  return kNames;
}

Tensor Initializer::generate(const Shape& shape, const Random& random) const {
  if (!std::isfinite(scale) || !std::isfinite(offset) || scale < 0) {
    throw InvalidArgument("its initializer has a scale of ", scale, " and an offset of ", offset);
  }
  Tensor tensor = draw(kind, shape, random);
  for (float& value : tensor.mutable_values<float>())
    value = static_cast<float>(value * scale + offset);
  return tensor;
}

}  // namespace weft
