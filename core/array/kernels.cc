#include "weft/core/array/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>

#include "weft/core/error.h"
#include "weft/core/loops/strides.h"
#include "weft/core/loops/tensor_loops.h"

namespace weft::detail {
namespace {

using internal::BlockFunction;
using internal::LoopNest;

std::byte* element_at(const void* origin, int64_t position, DType dtype) {
  return static_cast<std::byte*>(const_cast<void*>(origin)) + position * element_bytes(dtype);
}

enum class Direction : uint8_t { Gather, Scatter };

/// Copies between a view with tables and a contiguous tensor of its shape, in row-major order.
void exchange(Direction direction, const void* origin, const Dimensions& view,
              const Tensor& dense) {
  if (view.num_elements() == 0) return;
  const Shape& shape = view.shape();
  const DType dtype = dense.dtype();
  int last_table = shape.rank() - 1;
  while (view[last_table].stride()) --last_table;

  // Below the last table, every sub-array is strided alike.
  const Shape inner = shape.sub_shape(last_table + 1, shape.rank());
  const int viewed = direction == Direction::Gather ? 1 : 0;
  LoopNest::Operand operands[2] = {{dtype}, {dtype}};
  operands[1 - viewed].strides = row_major_strides(inner);
  for (int axis = last_table + 1; axis < shape.rank(); ++axis) {
    operands[viewed].strides.push_back(*view[axis].stride());
  }
  const LoopNest loop(inner, operands);
  const BlockFunction copy = internal::find_copy(dtype, dtype);
  const bool is_dense = internal::is_row_major(inner, operands[viewed].strides);

  const Dimension& listed = view[last_table];
  const int64_t inner_size = inner.num_elements();
  const int64_t bytes = element_bytes(dtype);
  for (int64_t index = 0; index < view.num_elements();) {
    const int64_t base = view.run_at(index).position - listed.position_of(0);
    std::byte* const line = element_at(origin, 0, dtype);
    std::byte* const packed = element_at(dense.data(), 0, dtype);
    for (int64_t k = 0; k < listed.num_elements(); ++k, index += inner_size) {
      void* data[2];
      data[viewed] = line + (base + listed.position_of(k)) * bytes;
      data[1 - viewed] = packed + index * bytes;
      if (is_dense) {
        std::memcpy(data[0], data[1], inner_size * bytes);
      } else {
        loop.run(copy, data);
      }
    }
  }
}

BlockFunction require_defined(BlockFunction function, const Tensor& operand) {
  if (function != nullptr) return function;
  throw InvalidArgument("this operation is not defined on ", describe(operand), "; cast it first");
}

Shape common_shape(const Tensor& left, const Tensor& right) {
  return left.shape() == right.shape() ? left.shape()
                                       : broadcast_shapes(left.shape(), right.shape());
}

bool all_true(const Tensor& mask) {
  return mask.num_elements() == 0 || std::memchr(mask.data(), 0, mask.num_elements()) == nullptr;
}

}  // namespace

Tensor to_tensor(DType dtype, const void* origin, const Dimensions& dimensions,
                 const std::shared_ptr<void>& owner) {
  if (const std::optional<Strides> strides = dimensions.strides()) {
    void* const first = element_at(origin, dimensions.run_at(0).position, dtype);
    return Tensor::view(dtype, dimensions.shape(), *strides, first, owner);
  }
  Tensor gathered = Tensor::uninitialized(dtype, dimensions.shape());
  exchange(Direction::Gather, origin, dimensions, gathered);
  return gathered;
}

void assign(DType dtype, void* origin, const Dimensions& dimensions, const Tensor& source) {
  if (dimensions.strides()) return to_tensor(dtype, origin, dimensions, nullptr).copy_from(source);
  Tensor values = Tensor::uninitialized(dtype, dimensions.shape());
  values.copy_from(source);
  exchange(Direction::Scatter, origin, dimensions, values);
}

void* origin_of(const Tensor& tensor, DType dtype, bool writable) {
  if (tensor.dtype() != dtype) {
    throw InvalidArgument("cannot view ", describe(tensor), " as ", dtype, "; cast it first");
  }
  if (writable && tensor.is_read_only()) {
    throw InvalidArgument(describe(tensor), " is read-only; wrap it with a const element type");
  }
  return const_cast<void*>(tensor.data());
}

Tensor apply(UnaryOp op, const Tensor& operand) {
  const BlockFunction function = require_defined(find_unary(op, operand.dtype()), operand);
  Tensor result = Tensor::uninitialized(result_type(op, operand.dtype()), operand.shape());
  internal::run_loop(function, result, {&operand});
  return result;
}

Tensor apply(BinaryOp op, const Tensor& left, const Tensor& right) {
  const BlockFunction function = require_defined(find_binary(op, left.dtype()), left);
  Tensor result = Tensor::uninitialized(result_type(op, left.dtype()), common_shape(left, right));
  internal::run_loop(function, result, {&left, &right});
  return result;
}

void apply_in_place(BinaryOp op, Tensor left, const Tensor& right) {
  const bool may_fail_midway = op == BinaryOp::Divide && is_integer(left.dtype());
  if (may_fail_midway) return left.copy_from(apply(op, left, right));
  internal::run_loop(require_defined(find_binary(op, left.dtype()), left), left, {&left, &right});
}

Tensor select(const Tensor& condition, const Tensor& chosen, const Tensor& otherwise) {
  const Shape shape = broadcast_shapes(condition.shape(), common_shape(chosen, otherwise));
  Tensor result = Tensor::uninitialized(chosen.dtype(), shape);
  internal::run_loop(internal::find_select(chosen.dtype()), result,
                     {&condition, &chosen, &otherwise});
  return result;
}

bool all_equal(const Tensor& left, const Tensor& right) {
  return all_true(apply(BinaryOp::Equal, left, right));
}

bool all_close(const Tensor& left, const Tensor& right, double relative, double absolute,
               bool equal_nan) {
  const Shape shape = common_shape(left, right);
  Tensor both[2] = {Tensor::uninitialized(DType::F64, shape),
                    Tensor::uninitialized(DType::F64, shape)};
  both[0].copy_from(left);
  both[1].copy_from(right);
  const auto is_close = [=](double value, double reference) {
    if (!std::isfinite(reference)) {
      return value == reference || (equal_nan && std::isnan(value) && std::isnan(reference));
    }
    return std::abs(value - reference) <= absolute + relative * std::abs(reference);
  };
  return std::ranges::equal(both[0].values<double>(), both[1].values<double>(), is_close);
}

}  // namespace weft::detail
