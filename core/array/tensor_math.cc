#include "weft/core/array/tensor_math.h"

#include "weft/core/error.h"

namespace weft::detail {

Tensor scalar_beside(const Tensor& number, const Tensor& beside) {
  Tensor converted = number.cast(beside.dtype());
  if (!is_floating(beside.dtype()) && converted.item<double>() != number.item<double>()) {
    throw InvalidArgument(describe(beside), " cannot hold the number ", number.item<double>(),
                          "; cast it first");
  }
  return converted;
}

Tensor combine_tensors(BinaryOp op, const Tensor& left, const Tensor& right) {
  if (left.dtype() != right.dtype()) {
    throw InvalidArgument(describe(left), " and ", describe(right),
                          " differ in their element type; cast one first");
  }
  return apply(op, left, right);
}

Tensor sum_of_tensor(const Tensor& x, const Axes& axes, bool keep_axes) {
  const bool is_wide = is_floating(x.dtype()) || x.dtype() == DType::U64;
  return reduce(ReduceOp::Sum, is_wide ? x : x.cast(DType::I64), axes.values, keep_axes);
}

}  // namespace weft::detail
