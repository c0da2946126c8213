#include "weft/core/shape.h"

#include <algorithm>

#include "weft/core/error.h"

namespace weft {
namespace {

// Apart from the check, so that the check is inlined.
[[noreturn]] void refuse_rank(size_t rank) {
  throw InvalidArgument("an array may have at most ", kMaxRank, " axes, but this needs ", rank);
}

void require_rank(size_t rank) {
  if (rank > kMaxRank) refuse_rank(rank);
}

void require_known(const Shape& shape) {
  if (!shape.is_fully_known()) {
    throw InvalidArgument("shape ", shape, " has an unknown size, but an array needs them all");
  }
}

void require_known_rank(const Shape& shape) {
  if (!shape.has_rank()) throw InvalidArgument("a shape of unknown rank has no axes to work with");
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
  for (; axis < size_; ++axis) std::swap(value, values_[axis]);
  push_back(value);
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
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < kUnknown; })) {
    throw InvalidArgument("shape ", sizes_, " has a negative size");
  }
}

Shape Shape::unknown_rank() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

int64_t Shape::operator[](int64_t axis) const {
  return has_rank_ ? sizes_[normalize_axis(axis, rank())] : kUnknown;
}

int64_t Shape::num_elements() const {
  // Zeros are left out of the product, so that the strides of an empty array cannot overflow.
  int64_t product = 1;
  int64_t least = has_rank_ ? 1 : kUnknown;
  for (const int64_t size : sizes_) {
    least = std::min(least, size);
    if (size > 0 && __builtin_mul_overflow(product, size, &product)) {
      throw InvalidArgument("the size of shape ", *this, " overflows 64 bits");
    }
  }
  if (least < 0) require_known(*this);
  return least * product;
}

Shape Shape::with_size(int64_t axis, int64_t size) const {
  AxisVector sizes = sizes_;
  sizes[normalize_axis(axis, rank())] = size;
  return Shape(sizes);
}

Shape Shape::sub_shape(int64_t begin, int64_t end) const {
  require_known_rank(*this);
  if (begin < 0 || begin > end || end > rank()) {
    throw OutOfRange("axes ", begin, " to ", end, " are out of range for shape ", *this);
  }
  return Shape(std::span(sizes_).subspan(begin, end - begin));
}

Shape Shape::take_last(int64_t count) const { return sub_shape(rank() - count, rank()); }

Shape Shape::append(const Shape& last) const {
  require_known_rank(*this);
  require_known_rank(last);
  Shape joined = *this;
  for (const int64_t size : last) joined.sizes_.push_back(size);
  return joined;
}

bool Shape::is_fully_known() const {
  return has_rank_ && std::ranges::find(sizes_, kUnknown) == sizes_.end();
}

bool Shape::is_compatible_with(const Shape& other) const {
  const auto agree = [](int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; };
  return !has_rank_ || !other.has_rank_ || std::ranges::equal(sizes_, other.sizes_, agree);
}

std::string to_string(const Shape& shape) {
  return shape.has_rank() ? join_text(shape.sizes()) : "[...]";
}

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw OutOfRange("axis ", axis, " is out of range for an array of rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  require_known(left);
  require_known(right);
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
