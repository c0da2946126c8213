// The compiled work behind arrays of numbers. The templates pass their arrays here as Tensors,
// which keeps a user's program quick to compile. Operands have one element type, and broadcast.
#pragma once

#include <memory>

#include "weft/core/array/dimensions.h"
#include "weft/core/loops/operations.h"
#include "weft/core/tensor.h"

namespace weft::detail {

using internal::BinaryOp;
using internal::ReduceOp;
using internal::UnaryOp;

/// A view of the same memory, or a gathered copy if an axis has a table.
Tensor to_tensor(DType dtype, const void* origin, const Dimensions& dimensions,
                 const std::shared_ptr<void>& owner);
/// As `Tensor::copy_from`, for a destination that may have tables.
void assign(DType dtype, void* origin, const Dimensions& dimensions, const Tensor& source);
/// The first element, after refusing a tensor that an NdArray of that type could not view.
void* origin_of(const Tensor& tensor, DType dtype, bool writable);

Tensor apply(UnaryOp op, const Tensor& operand);
Tensor apply(BinaryOp op, const Tensor& left, const Tensor& right);
/// Leaves `left` as it was if it throws.
void apply_in_place(BinaryOp op, Tensor left, const Tensor& right);
Tensor select(const Tensor& condition, const Tensor& chosen, const Tensor& otherwise);
bool all_equal(const Tensor& left, const Tensor& right);
bool all_close(const Tensor& left, const Tensor& right, double relative, double absolute,
               bool equal_nan);

// No axes means all of them.
Tensor reduce(ReduceOp op, const Tensor& source, const AxisVector& axes, bool keep_axes);
/// Both give f64 for integers.
Tensor mean(const Tensor& source, const AxisVector& axes, bool keep_axes);
Tensor variance(const Tensor& source, const AxisVector& axes, bool keep_axes, int64_t correction);
/// The position of the first Min or Max: in row-major order, or along an axis.
int64_t find_extreme(ReduceOp op, const Tensor& source);
Tensor find_extreme(ReduceOp op, const Tensor& source, int64_t axis, bool keep_axis);

}  // namespace weft::detail
