// The reductions of kernels.h.
#include <algorithm>

#include "weft/core/array/kernels.h"
#include "weft/core/error.h"
#include "weft/core/loops/blocks.h"
#include "weft/core/loops/folds.h"
#include "weft/core/loops/reduction.h"
#include "weft/core/loops/vector_loops.h"
#include "weft/core/system/threads.h"

namespace weft::detail {
namespace {

struct Reduced {
  /// With 1 on the reduced axes.
  Shape kept;
  /// Without them.
  Shape dropped;
  /// How many elements go into each result.
  int64_t count = 1;
};

Reduced reduced(const Shape& shape, const AxisVector& axes) {
  AxisVector is_reduced = AxisVector::filled(shape.rank(), axes.empty() ? 1 : 0);
  for (const int64_t axis : axes) {
    if (is_reduced[normalize_axis(axis, shape.rank())]++ != 0) {
      throw InvalidArgument("the axes ", axes, " name one axis of ", shape, " twice");
    }
  }
  AxisVector kept = shape.sizes();
  AxisVector dropped;
  int64_t count = 1;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (is_reduced[axis] != 0) {
      count *= std::exchange(kept[axis], 1);
    } else {
      dropped.push_back(kept[axis]);
    }
  }
  return {Shape(kept), Shape(dropped), count};
}

DType mean_type(DType source) { return is_floating(source) ? source : DType::F64; }

/// A sum overflows a 16-bit float long before its mean does.
Tensor widened(const Tensor& source) {
  return source.cast(internal::computed_type(mean_type(source.dtype())));
}

Tensor divided(Tensor totals, int64_t count) {
  apply_in_place(BinaryOp::Divide, totals,
                 Tensor::full(totals.dtype(), {}, static_cast<double>(count)));
  return totals;
}

Tensor with_axis_last(const Tensor& source, int64_t axis) {
  const int moved = normalize_axis(axis, source.rank());
  if (moved == source.rank() - 1) return source;
  AxisVector order;
  for (int other = 0; other < source.rank(); ++other) {
    if (other != moved) order.push_back(other);
  }
  order.push_back(moved);
  return source.transpose(order);
}

/// Contiguous rows of a type that the searches read.
Tensor searchable(ReduceOp op, const Tensor& rows, int64_t row_length) {
  if (row_length == 0) {
    throw InvalidArgument("cannot find the ", op == ReduceOp::Min ? "minimum" : "maximum",
                          " of no elements, in ", describe(rows));
  }
  const DType dtype = internal::folded_type(op, rows.dtype());
  return dtype == rows.dtype() ? rows.contiguous() : rows.cast(dtype);
}

}  // namespace

Tensor reduce(ReduceOp op, const Tensor& source, const AxisVector& axes, bool keep_axes) {
  const Reduced shapes = reduced(source.shape(), axes);
  const internal::Reduction reduction(op, source.dtype(), source.shape(), source.strides(),
                                      shapes.kept, row_major_strides(shapes.kept));
  Tensor result = Tensor::uninitialized(source.dtype(), keep_axes ? shapes.kept : shapes.dropped);
  const int64_t bytes = reduction.scratch_bytes();
  Tensor scratch = bytes > 0 ? Tensor::uninitialized(DType::U8, {bytes}) : Tensor();
  reduction.run(source.data(), result.mutable_data(), scratch.mutable_data());
  return result;
}

Tensor mean(const Tensor& source, const AxisVector& axes, bool keep_axes) {
  const Tensor totals = reduce(ReduceOp::Sum, widened(source), axes, keep_axes);
  return divided(totals, reduced(source.shape(), axes).count).cast(mean_type(source.dtype()));
}

Tensor variance(const Tensor& source, const AxisVector& axes, bool keep_axes, int64_t correction) {
  // Two passes: the mean of the squares less the square of the mean would cancel.
  const Tensor values = widened(source);
  const Tensor deviations = apply(BinaryOp::Subtract, values, mean(values, axes, true));
  apply_in_place(BinaryOp::Multiply, deviations, deviations);
  const int64_t count = std::max<int64_t>(reduced(source.shape(), axes).count - correction, 0);
  return divided(reduce(ReduceOp::Sum, deviations, axes, keep_axes), count)
      .cast(mean_type(source.dtype()));
}

int64_t find_extreme(ReduceOp op, const Tensor& source) {
  const Tensor row = searchable(op, source, source.num_elements());
  return internal::find_vector_search(op, row.dtype())(row.data(), row.num_elements());
}

Tensor find_extreme(ReduceOp op, const Tensor& source, int64_t axis, bool keep_axis) {
  const int64_t length = source.shape()[axis];
  const Tensor rows = searchable(op, with_axis_last(source, axis), length);
  Tensor result = Tensor::uninitialized(DType::I64, keep_axis ? source.shape().with_size(axis, 1)
                                                              : rows.shape().take(rows.rank() - 1));
  const std::span<int64_t> positions = result.mutable_values<int64_t>();
  const internal::SearchFunction search = internal::find_vector_search(op, rows.dtype());
  const auto* const first = static_cast<const std::byte*>(rows.data());
  const int64_t row_bytes = length * element_bytes(rows.dtype());
  constexpr int64_t kGrain = 1 << 16;
  weft::parallel_for(std::ssize(positions), kGrain / length, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      positions[row] = search(first + row * row_bytes, length);
  });
  return result;
}

}  // namespace weft::detail
