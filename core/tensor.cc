#include "weft/core/tensor.h"

#include <cstddef>
#include <cstring>

#include "weft/core/error.h"
#include "weft/core/loops/strides.h"
#include "weft/core/loops/tensor_loops.h"
#include "weft/core/system/memory.h"
#include "weft/core/system/threads.h"

namespace weft {
namespace {

Tensor allocated(DType dtype, const Shape& shape, internal::Contents contents) {
  std::shared_ptr<void> memory = internal::allocate(dtype, shape, contents);
  void* const data = memory.get();
  return Tensor::view(dtype, shape, row_major_strides(shape), data, std::move(memory));
}

Tensor converted_copy(const Tensor& source, DType dtype) {
  Tensor copy = Tensor::uninitialized(dtype, source.shape());
  copy.copy_from(source);
  return copy;
}

}  // namespace

Tensor::Tensor() : shape_{0}, strides_{1} {}

Tensor::Tensor(DType dtype, const Shape& shape, const Strides& strides, void* data,
               std::shared_ptr<void> owner)
    : dtype_(dtype), shape_(shape), strides_(strides), data_(data), owner_(std::move(owner)) {}

Tensor Tensor::zeros(DType dtype, const Shape& shape) {
  return allocated(dtype, shape, internal::Contents::Zeros);
}

Tensor Tensor::full(DType dtype, const Shape& shape, double value) {
  Tensor tensor = uninitialized(dtype, shape);
  tensor.copy_from(view(DType::F64, {}, {}, &value).cast(dtype));
  return tensor;
}

Tensor Tensor::uninitialized(DType dtype, const Shape& shape) {
  return allocated(dtype, shape, internal::Contents::Unspecified);
}

Tensor Tensor::copy_of(DType dtype, const Shape& shape, const void* values, int64_t count) {
  if (count != shape.num_elements()) {
    throw InvalidArgument("shape ", shape, " has ", shape.num_elements(), " elements, but ", count,
                          " values were given");
  }
  Tensor tensor = uninitialized(dtype, shape);
  if (count > 0) std::memcpy(tensor.data_, values, tensor.num_bytes());
  return tensor;
}

Tensor Tensor::view(DType dtype, const Shape& shape, const Strides& strides, void* data,
                    std::shared_ptr<void> owner) {
  if (shape.num_elements() > 0 && data == nullptr) {
    throw InvalidArgument("cannot view ", dtype, shape, " at a null address");
  }
  if (std::ssize(strides) != shape.rank()) {
    throw InvalidArgument("shape ", shape, " needs ", shape.rank(), " strides, but has ", strides);
  }
  return {dtype, shape, strides, data, std::move(owner)};
}

bool Tensor::is_contiguous() const { return internal::is_row_major(shape_, strides_); }

void* Tensor::mutable_data() {
  if (read_only_) throw InvalidArgument("cannot write to a read-only ", describe(*this));
  return data_;
}

Tensor Tensor::read_only() const {
  Tensor result = *this;
  result.read_only_ = true;
  return result;
}

void Tensor::require_contiguous(DType dtype) const {
  if (dtype != dtype_) {
    throw InvalidArgument("cannot read ", describe(*this), " as ", dtype, "; cast it first");
  }
  if (!is_contiguous()) {
    throw InvalidArgument(describe(*this), " with strides ", strides_,
                          " is not contiguous; call contiguous() first");
  }
}

Tensor Tensor::clone() const { return converted_copy(*this, dtype_); }

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::cast(DType dtype) const {
  return dtype == dtype_ ? *this : converted_copy(*this, dtype);
}

Tensor Tensor::reshape(const Shape& shape) const {
  if (shape.has_rank() && !shape.is_fully_known())
    return reshape(internal::completed(shape, shape_));
  const std::optional<Strides> strides = internal::reshaped_strides(shape_, strides_, shape);
  if (!strides) return clone().reshape(shape);
  Tensor result = *this;
  result.shape_ = shape;
  result.strides_ = *strides;
  return result;
}

Tensor Tensor::transpose(const AxisVector& order) const {
  const AxisVector axes = internal::normalize_permutation(order, rank());
  Tensor result = *this;
  AxisVector sizes = axes;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    sizes[axis] = shape_.sizes()[axes[axis]];
    result.strides_[axis] = strides_[axes[axis]];
  }
  result.shape_ = Shape(sizes);
  return result;
}

Tensor Tensor::rows(int64_t begin, int64_t end) const {
  if (begin < 0 || begin > end || end > shape_[0]) {
    throw OutOfRange("rows ", begin, " to ", end, " are out of range for ", describe(*this));
  }
  Tensor result = *this;
  result.shape_ = shape_.with_size(0, end - begin);
  if (result.num_elements() > 0) {
    result.data_ = static_cast<std::byte*>(data_) + begin * strides_[0] * element_bytes(dtype_);
  }
  return result;
}

Tensor Tensor::take_rows(std::span<const int64_t> positions) const {
  const int64_t available = shape_[0];
  for (const int64_t position : positions) {
    if (position < 0 || position >= available) {
      throw OutOfRange("row ", position, " is out of range for ", describe(*this));
    }
  }
  Tensor result = uninitialized(dtype_, shape_.with_size(0, std::ssize(positions)));
  if (result.num_elements() == 0) return result;

  const internal::LoopNest::Operand operands[] = {{dtype_, result.strides_}, {dtype_, strides_}};
  const internal::LoopNest one_row(shape_.with_size(0, 1), operands);
  const internal::BlockFunction copy = internal::find_copy(dtype_, dtype_);
  const int64_t row_bytes = result.strides_[0] * element_bytes(dtype_);
  const int64_t source_step = strides_[0] * element_bytes(dtype_);
  const bool rows_are_dense = rows(0, 1).is_contiguous();
  constexpr int64_t kGrainBytes = 1 << 17;
  parallel_for(std::ssize(positions), kGrainBytes / row_bytes, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      void* const data[] = {static_cast<std::byte*>(result.data_) + row * row_bytes,
                            static_cast<std::byte*>(data_) + positions[row] * source_step};
      if (rows_are_dense) {
        std::memcpy(data[0], data[1], row_bytes);
      } else {
        one_row.run(copy, data);
      }
    }
  });
  return result;
}

void Tensor::copy_from(const Tensor& source) {
  internal::run_loop(internal::find_copy(dtype_, source.dtype_), *this, {&source});
}

bool identical(const Tensor& left, const Tensor& right) {
  if (left.dtype() != right.dtype() || left.shape() != right.shape()) return false;
  return left.num_elements() == 0 ||
         std::memcmp(left.contiguous().data(), right.contiguous().data(), left.num_bytes()) == 0;
}

std::string describe(const Tensor& tensor) { return join_text(tensor.dtype(), tensor.shape()); }

}  // namespace weft
