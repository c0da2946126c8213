#include "weft/core/shape.h"

#include <algorithm>

#include "weft/core/error.h"

namespace weft {
namespace {

void require_rank(size_t rank) {
  if (rank > kMaxRank) {
    throw InvalidArgument("an array may have at most ", kMaxRank, " axes, but this needs ", rank);
  }
}

}  // namespace

AxisVector::AxisVector(std::initializer_list<int64_t> values) : AxisVector(std::span(values)) {}

AxisVector::AxisVector(std::span<const int64_t> values) : size_(values.size()) {
  require_rank(size_);
  std::ranges::copy(values, begin());
}

AxisVector AxisVector::filled(size_t count, int64_t value) {
  require_rank(count);
  AxisVector result;
  result.size_ = count;
  std::ranges::fill(result, value);
  return result;
}

void AxisVector::push_back(int64_t value) {
  require_rank(size_ + 1);
  values_[size_++] = value;
}

void AxisVector::insert(size_t axis, int64_t value) {
  push_back(value);
  std::rotate(begin() + axis, end() - 1, end());
}

void AxisVector::erase(size_t axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  --size_;
}

bool operator==(const AxisVector& left, const AxisVector& right) {
  return std::ranges::equal(left, right);
}

Shape::Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes)) {}

Shape::Shape(std::span<const int64_t> sizes) : sizes_(sizes) {
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    throw InvalidArgument("shape ", sizes_, " has a negative or unknown size");
  }
}

int64_t Shape::operator[](int64_t axis) const { return sizes_[normalize_axis(axis, rank())]; }

int64_t Shape::num_elements() const {
  // Zeros are left out of the product, so that the strides of an empty array cannot overflow.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : sizes_) {
    empty |= size == 0;
    if (size != 0 && __builtin_mul_overflow(product, size, &product)) {
      throw InvalidArgument("the size of shape ", *this, " overflows 64 bits");
    }
  }
  return empty ? 0 : product;
}

Shape Shape::with_size(int64_t axis, int64_t size) const {
  AxisVector sizes = sizes_;
  sizes[normalize_axis(axis, rank())] = size;
  return Shape(sizes);
}

std::string to_string(const Shape& shape) { return join_text(shape.sizes()); }

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw OutOfRange("axis ", axis, " is out of range for an array of rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool left_is_longer = left.rank() >= right.rank();
  AxisVector sizes = (left_is_longer ? left : right).sizes();
  const AxisVector& shorter = (left_is_longer ? right : left).sizes();
  int64_t* size = sizes.end() - shorter.size();
  for (const int64_t other : shorter) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) {
      throw InvalidArgument("shapes ", left, " and ", right, " do not broadcast");
    }
    ++size;
  }
  return Shape(sizes);
}

Strides row_major_strides(const Shape& shape) {
  shape.num_elements();  // Refuses sizes whose strides would overflow.
  Strides strides = shape.sizes();
  int64_t stride = 1;
  for (size_t axis = strides.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape.sizes()[axis], 1);
  }
  return strides;
}

}  // namespace weft
