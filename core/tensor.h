// Tensor: an array whose element type is known at run time. Graphs take and return these.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weft/core/dtype.h"
#include "weft/core/shape.h"

namespace weft {

/// A strided view of shared memory. Copying a Tensor shares its elements; `clone` copies them.
/// Any number of threads may read one; writing needs the caller's own locking.
class Tensor {
 public:
  /// An f32 tensor of shape [0].
  Tensor();

  // These throw InvalidArgument for a shape that is not fully known or whose size overflows.

  static Tensor zeros(DType dtype, const Shape& shape);
  static Tensor full(DType dtype, const Shape& shape, double value);
  /// Row-major and aligned to 64 bytes, like all that weft allocates, with unspecified values.
  static Tensor uninitialized(DType dtype, const Shape& shape);
  /// Copies `values`, given in row-major order. Their number must match the shape.
  template <Element T>
  static Tensor of(const Shape& shape, std::span<const T> values) {
    return copy_of(dtype_of<T>(), shape, values.data(), std::ssize(values));
  }
  template <Element T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    if constexpr (std::same_as<T, bool>) {  // std::vector<bool> packs its values into bits.
      return of(shape, std::vector<uint8_t>(values.begin(), values.end())).cast(DType::Bool);
    } else {
      return of(shape, std::span<const T>(values));
    }
  }
  template <Element T>
  static Tensor of(const Shape& shape, std::initializer_list<T> values) {
    return of(shape, std::span<const T>(values));
  }
  /// A tensor of rank 0.
  template <Element T>
  static Tensor scalar(T value) {
    return of<T>({}, {value});
  }
  /// Views memory whose first element is at `data`. `owner` is held as long as any view lives;
  /// without one, the memory must outlive them all.
  static Tensor view(DType dtype, const Shape& shape, const Strides& strides, void* data,
                     std::shared_ptr<void> owner = nullptr);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int rank() const { return shape_.rank(); }
  int64_t num_elements() const { return shape_.num_elements(); }
  /// The bytes that a contiguous copy takes.
  int64_t num_bytes() const { return num_elements() * element_bytes(dtype_); }
  /// Whether the elements lie in row-major order without gaps.
  bool is_contiguous() const;

  /// The address of the first element.
  const void* data() const { return data_; }
  /// Throws InvalidArgument if the tensor is read-only, as does every other way to write.
  void* mutable_data();
  /// What keeps the memory alive; null if the caller of `view` does.
  const std::shared_ptr<void>& owner() const { return owner_; }

  bool is_read_only() const { return read_only_; }
  /// A view that refuses writes, as do the views made from it.
  Tensor read_only() const;

  /// The elements in place. Throws InvalidArgument unless the tensor is contiguous and holds T.
  template <Element T>
  std::span<const T> values() const {
    require_contiguous(dtype_of<T>());
    return {static_cast<const T*>(data()), static_cast<size_t>(num_elements())};
  }
  template <Element T>
  std::span<T> mutable_values() {
    require_contiguous(dtype_of<T>());
    return {static_cast<T*>(mutable_data()), static_cast<size_t>(num_elements())};
  }
  /// The elements in row-major order, converted to T.
  template <Element T>
  std::vector<T> to_vector() const {
    const Tensor dense = cast(dtype_of<T>()).contiguous();
    return {dense.values<T>().begin(), dense.values<T>().end()};
  }
  /// The only element, converted to T. Throws InvalidArgument unless there is exactly one.
  template <Element T>
  T item() const {
    return reshape({}).cast(dtype_of<T>()).template values<T>()[0];
  }

  /// A contiguous copy that shares nothing.
  Tensor clone() const;
  /// This tensor if it is contiguous, else a clone.
  Tensor contiguous() const;
  /// This tensor if it holds `dtype`, else a converted copy. Floats become integers by truncating
  /// and saturating, NaN as 0; integers narrow by wrapping; all but zero becomes true.
  Tensor cast(DType dtype) const;
  /// The same elements in row-major order: a view where the strides allow one, else a copy.
  /// One size may be -1, for whatever is left. Throws InvalidArgument unless as many elements fit.
  Tensor reshape(const Shape& shape) const;
  /// A view whose axis i is this tensor's axis `order[i]`.
  Tensor transpose(const AxisVector& order) const;
  /// A view of positions begin..end-1 of the first axis. Throws OutOfRange.
  Tensor rows(int64_t begin, int64_t end) const;
  /// A copy of the given positions of the first axis, in that order. Throws OutOfRange.
  Tensor take_rows(std::span<const int64_t> positions) const;

  /// Overwrites the elements with `source`, broadcast and converted. The two may overlap.
  void copy_from(const Tensor& source);

 private:
  static Tensor copy_of(DType dtype, const Shape& shape, const void* values, int64_t count);
  Tensor(DType dtype, const Shape& shape, const Strides& strides, void* data,
         std::shared_ptr<void> owner);
  void require_contiguous(DType dtype) const;

  DType dtype_ = DType::F32;
  bool read_only_ = false;
  Shape shape_;
  Strides strides_;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

/// Whether both have the same element type, the same shape and the same bits in every element.
bool identical(const Tensor& left, const Tensor& right);

/// The type alone, such as "f32[64,10]".
std::string describe(const Tensor& tensor);

}  // namespace weft
