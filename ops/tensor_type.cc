#include "weft/ops/tensor_type.h"

#include <algorithm>

#include "weft/core/error.h"

namespace weft {

int64_t Size::number() const {
  if (!number_) throw InvalidArgument("the size '", *this, "' is not known until the graph runs");
  return *number_;
}

TensorType TensorType::of(DType dtype, const Shape& shape) {
  return {dtype, Sizes(shape.begin(), shape.end())};
}

TensorType TensorType::of(const Tensor& tensor) { return of(tensor.dtype(), tensor.shape()); }

const Size& TensorType::operator[](int64_t axis) const {
  return sizes[normalize_axis(axis, rank())];
}

bool TensorType::is_concrete() const { return std::ranges::all_of(sizes, &Size::is_number); }

Shape TensorType::shape() const {
  AxisVector numbers;
  for (const Size& size : sizes) numbers.push_back(size.number());
  return Shape(numbers);
}

std::string to_string(const Size& size) {
  if (size.is_number()) return join_text(size.number());
  return size.is_name() ? size.name() : "?";
}

std::string to_string(const TensorType& type) { return join_text(type.dtype, type.sizes); }

}  // namespace weft
