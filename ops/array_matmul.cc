#include "weft/ops/array_matmul.h"

#include <algorithm>

#include "weft/core/internal/loops.h"
#include "weft/core/internal/strides.h"
#include "weft/core/internal/thread_scope.h"
#include "weft/core/threads.h"
#include "weft/ops/internal/onednn.h"

namespace weft {
namespace {

/// With leading axes of size 1.
Tensor raised_to(const Tensor& matrices, int rank) {
  return matrices.reshape(
      matrices.shape().prepend(Shape(AxisVector::filled(rank - matrices.rank(), 1))));
}

/// oneDNN's fast kernels read dense matrices and their transposes where they lie.
Tensor readable(const Tensor& matrices) {
  AxisVector order;
  for (int axis = 0; axis < matrices.rank(); ++axis) order.push_back(axis);
  std::iter_swap(order.end() - 2, order.end() - 1);
  const bool has_two_axes = matrices.shape()[-1] > 1 && matrices.shape()[-2] > 1;
  if (has_two_axes && matrices.transpose(order).is_contiguous()) return matrices;
  return matrices.contiguous().reshape(matrices.shape());
}

dnnl::memory memory_of(const Tensor& tensor) {
  internal::Layout layout = internal::Layout::row_major(DType::F32, tensor.shape());
  layout.strides = tensor.strides();
  return {internal::desc_of(layout), internal::engine(), const_cast<void*>(tensor.data())};
}

Tensor multiply_floats(const Tensor& left, const Tensor& right, const Shape& shape) {
  const internal::ThreadScope threads(0);
  Tensor result = Tensor::uninitialized(DType::F32, shape);
  const dnnl::memory source = memory_of(left);
  const dnnl::memory weights = memory_of(right);
  const dnnl::memory destination = memory_of(result);
  const dnnl::matmul::primitive_desc descriptor(internal::engine(), source.get_desc(),
                                                weights.get_desc(), destination.get_desc(),
                                                internal::primitive_attributes());
  Tensor scratch = Tensor::uninitialized(
      DType::U8, {static_cast<int64_t>(descriptor.scratchpad_desc().get_size())});
  const dnnl::memory scratchpad(descriptor.scratchpad_desc(), internal::engine(),
                                scratch.mutable_data());
  dnnl::stream stream(internal::engine());
  dnnl::matmul(descriptor)
      .execute(stream, {{DNNL_ARG_SRC, source},
                        {DNNL_ARG_WEIGHTS, weights},
                        {DNNL_ARG_DST, destination},
                        {DNNL_ARG_SCRATCHPAD, scratchpad}});
  stream.wait();
  return result;
}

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
Tensor multiply_plainly(const Tensor& any_left, const Tensor& any_right, const Shape& shape) {
  const Tensor left = any_left.cast(dtype_of<T>()).contiguous();
  const Tensor right = any_right.cast(dtype_of<T>()).contiguous();
  Tensor result = Tensor::zeros(dtype_of<T>(), shape);
  const std::span<T> sums = result.mutable_values<T>();
  const int64_t depth = left.shape()[-1];
  const int64_t width = shape[-1];
  const Shape rows = shape.with_size(-1, 1);
  const Strides left_strides =
      internal::broadcast_strides(left.shape().with_size(-1, 1), left.strides(), rows);
  const Strides right_strides = internal::broadcast_strides(
      right.shape().with_size(-1, 1).with_size(-2, 1), right.strides(), rows);
  constexpr int64_t kGrain = 1 << 16;
  parallel_for(rows.num_elements(), kGrain / (depth * width), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const AxisVector at = internal::coordinates_of(row, rows.sizes());
      add_scaled_rows(static_cast<const T*>(left.data()) + internal::offset_of(at, left_strides),
                      static_cast<const T*>(right.data()) + internal::offset_of(at, right_strides),
                      depth, sums.subspan(row * width, width));
    }
  });
  return result;
}

/// Both operands have the rank of `shape`. The result may be of a wider type.
Tensor multiply(const Tensor& left, const Tensor& right, const Shape& shape) {
  // oneDNN would leave the result of an empty sum unwritten.
  if (left.num_elements() == 0 || right.num_elements() == 0)
    return Tensor::zeros(left.dtype(), shape);
  if (left.dtype() == DType::F64) return multiply_plainly<double>(left, right, shape);
  // Unsigned arithmetic wraps, and narrows to the bits that any other integer would have.
  if (!is_floating(left.dtype())) return multiply_plainly<uint64_t>(left, right, shape);
  try {
    return multiply_floats(readable(left.cast(DType::F32)), readable(right.cast(DType::F32)),
                           shape);
  } catch (const dnnl::error& error) {
    throw Unsupported("oneDNN failed: ", error.what());
  }
}

}  // namespace

Tensor detail::multiply_matrices(const Tensor& left, const Tensor& right) {
  const auto place = [&] {
    return join_text("matmul of ", describe(left), " and ", describe(right));
  };
  return with_context(place, [&] {
    if (left.rank() == 0 || right.rank() == 0)
      throw InvalidArgument("a scalar is no matrix; use *");
    const int rank = std::max({left.rank(), right.rank(), 2});
    const Tensor a = raised_to(left, rank);
    const Tensor b =
        raised_to(right.rank() == 1 ? right.reshape(right.shape().append({1})) : right, rank);
    if (a.shape()[-1] != b.shape()[-2]) {
      throw InvalidArgument("the left has ", a.shape()[-1], " columns, but the right has ",
                            b.shape()[-2], " rows");
    }
    Shape shape = broadcast_shapes(a.shape().take(rank - 2), b.shape().take(rank - 2));
    const Tensor product = multiply(a, b, shape.append({a.shape()[-2], b.shape()[-1]}));
    if (left.rank() > 1) shape = shape.append({a.shape()[-2]});
    if (right.rank() > 1) shape = shape.append({b.shape()[-1]});
    return product.cast(left.dtype()).reshape(shape);
  });
}

}  // namespace weft
