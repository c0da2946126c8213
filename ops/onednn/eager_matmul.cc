// oneDNN's matrix product in f32, outside any plan.
#include <algorithm>

#include "weft/core/system/memory.h"
#include "weft/core/system/thread_scope.h"
#include "weft/ops/onednn/glue.h"
#include "weft/ops/onednn/primitives.h"

namespace weft::internal {
namespace {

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
  Layout layout = Layout::row_major(DType::F32, tensor.shape());
  layout.strides = tensor.strides();
  return {desc_of(layout), engine(), const_cast<void*>(tensor.data())};
}

Tensor multiply_floats(const Tensor& left, const Tensor& right, const Shape& shape) {
  const ThreadScope threads(0);
  Tensor result = Tensor::uninitialized(DType::F32, shape);
  const dnnl::memory source = memory_of(left);
  const dnnl::memory weights = memory_of(right);
  const dnnl::memory destination = memory_of(result);
  const dnnl::matmul::primitive_desc descriptor(engine(), source.get_desc(), weights.get_desc(),
                                                destination.get_desc(), primitive_attributes());
  Tensor scratch = Tensor::uninitialized(
      DType::U8, {static_cast<int64_t>(descriptor.scratchpad_desc().get_size())});
  const dnnl::memory scratchpad(descriptor.scratchpad_desc(), engine(), scratch.mutable_data());
  // A repeated product finds its code in oneDNN's cache, and may take less time than this check.
  thread_local std::pair<Shape, Shape> previous;
  if (const std::pair shapes(left.shape(), right.shape()); shapes != previous) {
    require_room_for_code();
    previous = shapes;
  }
  dnnl::stream& stream = thread_stream();
  dnnl::matmul(descriptor)
      .execute(stream, {{DNNL_ARG_SRC, source},
                        {DNNL_ARG_WEIGHTS, weights},
                        {DNNL_ARG_DST, destination},
                        {DNNL_ARG_SCRATCHPAD, scratchpad}});
  stream.wait();
  return result;
}

}  // namespace

Tensor onednn::multiply(const Tensor& left, const Tensor& right, const Shape& shape) {
  try {
    return multiply_floats(readable(left), readable(right), shape);
  } catch (const dnnl::error& error) {
    throw Unsupported("oneDNN failed: ", error.what());
  }
}

}  // namespace weft::internal
