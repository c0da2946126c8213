// Shape, and the small vectors that hold axes or one number per axis.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace weft {

/// The most axes an array may have, which is also oneDNN's limit.
inline constexpr int kMaxRank = 12;

/// One number per axis (sizes, strides, a permutation), held without allocating. Its members do
/// what std::vector's do, and check no position. Growing past kMaxRank throws InvalidArgument.
class AxisVector {
 public:
  using value_type = int64_t;
  using iterator = int64_t*;
  using const_iterator = const int64_t*;

  AxisVector() = default;
  AxisVector(std::initializer_list<int64_t> values);
  explicit AxisVector(std::span<const int64_t> values);
  static AxisVector filled(size_t count, int64_t value);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](size_t axis) { return values_[axis]; }
  int64_t operator[](size_t axis) const { return values_[axis]; }
  int64_t& back() { return values_[size_ - 1]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }

  void push_back(int64_t value);
  void insert(size_t axis, int64_t value);
  void erase(size_t axis);

  friend bool operator==(const AxisVector& left, const AxisVector& right);

 private:
  std::array<int64_t, kMaxRank> values_{};
  size_t size_ = 0;
};

/// The distance in elements between neighbours along each axis. Zero repeats an element.
using Strides = AxisVector;

/// One axis or several; a negative one counts from the end. `{}` means all.
struct Axes {
  Axes() = default;
  template <std::integral Number>
    requires(!std::same_as<Number, bool>)
  Axes(Number axis) : values{static_cast<int64_t>(axis)} {}
  Axes(std::initializer_list<int64_t> axes) : values(axes) {}
  Axes(const AxisVector& axes) : values(axes) {}
  Axes(const std::vector<int64_t>& axes) : values(axes) {}

  AxisVector values;
};

/// The sizes of an array's axes. `Shape{}` is a scalar's.
///
/// A shape may also be a pattern, with unknown sizes or an unknown rank. No array has such a shape.
class Shape {
 public:
  static constexpr int64_t kUnknown = -1;

  Shape() = default;
  /// Throws InvalidArgument for more than kMaxRank sizes, or a negative one other than kUnknown.
  Shape(std::initializer_list<int64_t> sizes);
  explicit Shape(std::span<const int64_t> sizes);

  static Shape unknown_rank();

  /// -1 if it is unknown.
  int rank() const { return has_rank_ ? static_cast<int>(sizes_.size()) : -1; }
  /// A negative axis counts from the end. Throws OutOfRange.
  int64_t operator[](int64_t axis) const;
  /// Throws InvalidArgument if the product overflows or the shape is not fully known.
  int64_t num_elements() const;
  const AxisVector& sizes() const { return sizes_; }
  const int64_t* begin() const { return sizes_.begin(); }
  const int64_t* end() const { return sizes_.end(); }

  /// This shape with one axis resized.
  Shape with_size(int64_t axis, int64_t size) const;
  /// Axes begin..end-1. This and the next four throw if the rank is unknown or too small.
  Shape sub_shape(int64_t begin, int64_t end) const;
  Shape take(int64_t count) const { return sub_shape(0, count); }
  Shape take_last(int64_t count) const;
  Shape append(const Shape& last) const;
  Shape prepend(const Shape& first) const { return first.append(*this); }

  bool has_rank() const { return has_rank_; }
  bool is_fully_known() const;
  /// Whether some array could match both patterns. This is not broadcasting.
  bool is_compatible_with(const Shape& other) const;

  friend bool operator==(const Shape& left, const Shape& right) = default;

 private:
  AxisVector sizes_;
  bool has_rank_ = true;
};

/// Such as "[64,1,28,28]", "[-1,3]" or, for an unknown rank, "[...]".
std::string to_string(const Shape& shape);

/// `axis` in 0..rank-1, a negative one counting from the end. Throws OutOfRange.
int normalize_axis(int64_t axis, int rank);

/// The shape that both broadcast to by NumPy's rule. Throws InvalidArgument giving both.
Shape broadcast_shapes(const Shape& left, const Shape& right);

/// The strides of a dense array whose last axis varies fastest.
Strides row_major_strides(const Shape& shape);

}  // namespace weft
