#include "weft/ops/array_matmul.h"

#include <algorithm>

#include "weft/core/system/memory.h"
#include "weft/core/system/thread_scope.h"
#include "weft/ops/cpu/loops/plain_product.h"
#include "weft/ops/onednn/glue.h"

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
  // A repeated product finds its code in oneDNN's cache, and may take less time than this check.
  thread_local std::pair<Shape, Shape> previous;
  if (const std::pair shapes(left.shape(), right.shape()); shapes != previous) {
    internal::require_room_for_code();
    previous = shapes;
  }
  dnnl::stream stream(internal::engine());
  dnnl::matmul(descriptor)
      .execute(stream, {{DNNL_ARG_SRC, source},
                        {DNNL_ARG_WEIGHTS, weights},
                        {DNNL_ARG_DST, destination},
                        {DNNL_ARG_SCRATCHPAD, scratchpad}});
  stream.wait();
  return result;
}

Tensor multiply_in(DType dtype, const Tensor& left, const Tensor& right, const Shape& shape) {
  Tensor result = Tensor::uninitialized(dtype, shape);
  const internal::PlainProduct product{dtype, left.shape(), right.shape(), shape};
  product.run(left.cast(dtype).contiguous().data(), right.cast(dtype).contiguous().data(),
              result.mutable_data());
  return result;
}

/// Both operands have the rank of `shape`. The result may be of a wider type.
Tensor multiply(const Tensor& left, const Tensor& right, const Shape& shape) {
  // oneDNN would leave the result of an empty sum unwritten.
  if (left.num_elements() == 0 || right.num_elements() == 0)
    return Tensor::zeros(left.dtype(), shape);
  if (left.dtype() == DType::F64) return multiply_in(DType::F64, left, right, shape);
  // These narrow to the bits that any other integer would have.
  if (!is_floating(left.dtype())) return multiply_in(DType::I64, left, right, shape);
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
