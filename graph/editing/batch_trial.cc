#include "weft/graph/editing/batch_trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "weft/core/random.h"

namespace weft::internal {
namespace {

constexpr int64_t kRows = 3;

/// Integers are 0 or 1, which any table of tokens and any mask can take.
Tensor make_up(const NamedType& input, const Size& rows, int64_t open_size) {
  AxisVector sizes;
  for (const Size& size : input.type.sizes)
    sizes.push_back(size.is_number()                                    ? size.number()
                    : size == rows && (rows.is_name() || sizes.empty()) ? kRows
                                                                        : open_size);
  Tensor numbers = Tensor::uninitialized(DType::F32, Shape(sizes));
  Random(0).fork(input.name).fill_uniform(numbers.mutable_values<float>(), 0, 2);
  return (is_floating(input.type.dtype) ? numbers : numbers.cast(DType::I32))
      .cast(input.type.dtype);
}

/// The part of `all` that has the shape of `one`. An output without a batch axis is the same for
/// all.
Tensor row_of(const Tensor& all, const Tensor& one, int64_t row) {
  if (all.shape() == one.shape() || all.rank() != one.rank()) return all;
  const auto axis =
      std::mismatch(all.shape().begin(), all.shape().end(), one.shape().begin()).first -
      all.shape().begin();
  const int64_t size = one.shape()[axis];
  if (all.shape()[axis] != kRows * size) return all;
  AxisVector order = AxisVector::filled(all.rank(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[0], order[axis]);
  return all.transpose(order).rows(row * size, (row + 1) * size).transpose(order);
}

bool is_close(const Tensor& found, const Tensor& expected) {
  const std::vector<double> wanted = expected.to_vector<double>();
  double largest = 0;
  for (const double value : wanted)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const double tolerance = largest * (element_bytes(expected.dtype()) == 2 ? 1e-2 : 1e-4);
  return found.shape() == expected.shape() &&
         std::ranges::equal(found.to_vector<double>(), wanted, [&](double left, double right) {
           return left == right || std::abs(left - right) <= tolerance ||
                  (std::isnan(left) && std::isnan(right));
         });
}

}  // namespace

void require_same_rows(const Model& single, const Model& batched, const Size& rows,
                       int64_t open_size) {
  NamedTensors batch;
  for (const NamedType& input : batched.graph().inputs())
    batch.set(input.name, make_up(input, rows, open_size));
  const NamedTensors together = batched.run(batch);
  for (int64_t row = 0; row < kRows; ++row) {
    NamedTensors inputs;
    for (const auto& [name, type] : batched.graph().inputs()) {
      const bool has_rows = type.rank() > 0 && type[0] == rows;
      inputs.set(name, has_rows ? batch.at(name).rows(row, row + 1) : batch.at(name));
    }
    for (const auto& [name, alone] : single.run(inputs)) {
      if (!is_close(row_of(together.at(name), alone, row), alone)) {
        throw InvalidArgument("in a batch, the output '", name,
                              "' differs from that of its rows alone");
      }
    }
  }
}

}  // namespace weft::internal
