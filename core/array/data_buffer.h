// DataBuffer<T>: a fixed run of shared elements, which arrays of any shape can view.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "weft/core/array/factories.h"

namespace weft {

template <typename T>
class DataBuffer;

/// Shares the buffer's first elements, and keeps them alive. A read-only buffer needs
/// `wrap<const T>`. Throws InvalidArgument if there are too few.
template <typename U = void, typename T>
auto wrap(const Shape& shape, const DataBuffer<T>& buffer) {
  using Viewed = std::conditional_t<std::is_void_v<U>, T, U>;
  static_assert(std::same_as<const Viewed, const T>, "a buffer is viewed as T or as const T");
  detail::require_room(shape, buffer.size());
  if (buffer.is_read_only() && !std::is_const_v<Viewed>) {
    throw InvalidArgument("this buffer of ", buffer.size(),
                          " elements is read-only; use wrap<const T>");
  }
  return NdArray<Viewed>(buffer.values_.data(), Dimensions(shape), buffer.owner_);
}

/// A copy or a slice shares the elements. A position outside the buffer throws OutOfRange, and a
/// write to a read-only one InvalidArgument.
template <typename T>
class DataBuffer {
 public:
  /// Every element is `T()`.
  explicit DataBuffer(int64_t size) : DataBuffer(of_objects<T>({size})) {}
  static DataBuffer copy_of(std::span<const T> values) {
    return DataBuffer(vector_of(values).clone());
  }
  /// Shares the caller's memory, which must outlive it. Read-only if the span is.
  template <typename U, size_t kExtent>
    requires std::same_as<const U, const T>
  static DataBuffer view(std::span<U, kExtent> values) {
    return {{const_cast<T*>(values.data()), values.size()}, nullptr, std::is_const_v<U>};
  }

  int64_t size() const { return std::ssize(values_); }
  bool is_read_only() const { return is_read_only_; }
  const T& get(int64_t position) const { return part(position, 1)[0]; }
  void set(int64_t position, T value) const { writable_part(position, 1)[0] = std::move(value); }

  DataBuffer slice(int64_t start, int64_t count) const {
    return {part(start, count), owner_, is_read_only_};
  }
  /// From `start` to the end.
  DataBuffer offset(int64_t start) const { return slice(start, start < 0 ? 0 : size() - start); }
  /// The first `count` elements.
  DataBuffer narrow(int64_t count) const { return slice(0, count); }
  DataBuffer read_only() const { return {values_, owner_, true}; }
  /// Shows stored 16-bit words as Float16 or BFloat16.
  template <FloatElement Half>
    requires std::integral<T> && (sizeof(T) == 2 && sizeof(Half) == 2)
  DataBuffer<Half> as() const {
    return {{reinterpret_cast<Half*>(values_.data()), values_.size()}, owner_, is_read_only_};
  }

  /// Fills `destination` from the first elements.
  void read(std::span<T> destination) const {
    vector_of(destination).copy_from(vector_of(part(0, std::ssize(destination))));
  }
  /// Overwrites the first elements.
  void write(std::span<const T> source) const {
    vector_of(writable_part(0, std::ssize(source))).copy_from(vector_of(source));
  }
  /// Overwrites the first `count` elements of `destination`, which may overlap this buffer.
  void copy_to(const DataBuffer& destination, int64_t count) const {
    destination.write(part(0, count));
  }

 private:
  template <typename>
  friend class DataBuffer;
  template <typename U, typename Stored>
  friend auto wrap(const Shape& shape, const DataBuffer<Stored>& buffer);

  explicit DataBuffer(const NdArray<T>& array)
      : values_(array.values()), owner_(std::make_shared<NdArray<T>>(array)) {}
  DataBuffer(std::span<T> values, std::shared_ptr<void> owner, bool is_read_only)
      : values_(values), owner_(std::move(owner)), is_read_only_(is_read_only) {}

  std::span<T> part(int64_t start, int64_t count) const {
    if (start < 0 || count < 0 || count > size() - start) {
      throw OutOfRange("position ", start, " and length ", count,
                       " are out of range for a buffer of ", size(), " elements");
    }
    return values_.subspan(start, count);
  }
  std::span<T> writable_part(int64_t start, int64_t count) const {
    if (is_read_only_) {
      throw InvalidArgument("cannot write at position ", start, " of a read-only buffer of ",
                            size(), " elements");
    }
    return part(start, count);
  }

  std::span<T> values_;
  std::shared_ptr<void> owner_;
  bool is_read_only_ = false;
};

}  // namespace weft
