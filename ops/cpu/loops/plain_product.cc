#include "weft/ops/cpu/loops/plain_product.h"

#include <algorithm>

#include "weft/core/loops/loops.h"
#include "weft/core/loops/strides.h"
#include "weft/core/system/threads.h"
#include "weft/ops/ir/layout.h"

namespace weft::internal {
namespace {

/// Adds `factors[k]` times row k of `matrix` to `out`, four rows to each pass over it.
template <typename T>
void add_scaled_rows(const T* factors, const T* matrix, int64_t depth, std::span<T> out) {
  const int64_t width = std::ssize(out);
  T* const sums = out.data();
  int64_t k = 0;
  for (; k + 4 <= depth; k += 4) {
    const T* const rows = matrix + k * width;
#pragma omp simd
    for (int64_t j = 0; j < width; ++j) {
      sums[j] += (factors[k] * rows[j] + factors[k + 1] * rows[width + j]) +
                 (factors[k + 2] * rows[2 * width + j] + factors[k + 3] * rows[3 * width + j]);
    }
  }
  for (; k < depth; ++k) {
    for (int64_t j = 0; j < width; ++j) sums[j] += factors[k] * matrix[k * width + j];
  }
}

template <typename T>
void multiply(const PlainProduct& product, const void* left, const void* right, void* result) {
  const int64_t depth = product.left[-1];
  const int64_t width = product.result[-1];
  const Shape rows = product.result.with_size(-1, 1);
  const Strides left_strides = broadcast_strides(
      product.left.with_size(-1, 1), Layout::row_major(product.dtype, product.left).strides, rows);
  const Strides right_strides =
      broadcast_strides(product.right.with_size(-1, 1).with_size(-2, 1),
                        Layout::row_major(product.dtype, product.right).strides, rows);
  constexpr int64_t kGrain = 1 << 16;
  parallel_for(rows.num_elements(), kGrain / (depth * width), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const AxisVector at = coordinates_of(row, rows.sizes());
      const std::span<T> sums(static_cast<T*>(result) + row * width, width);
      std::ranges::fill(sums, T{0});
      add_scaled_rows(static_cast<const T*>(left) + offset_of(at, left_strides),
                      static_cast<const T*>(right) + offset_of(at, right_strides), depth, sums);
    }
  });
}

}  // namespace

void PlainProduct::run(const void* left_data, const void* right_data, void* result_data) const {
  (dtype == DType::F64 ? multiply<double> : multiply<uint64_t>)(*this, left_data, right_data,
                                                                result_data);
}

}  // namespace weft::internal
