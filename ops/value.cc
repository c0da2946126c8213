#include "weft/ops/value.h"

#include "weft/core/error.h"
#include "weft/ops/ir/function_builder.h"

namespace weft {

const TensorType& Value::type() const { return builder_->function().type(id_); }

int64_t Value::fixed_size(int64_t axis) const {
  const Size& size = type()[axis];
  if (!size.is_number()) {
    throw InvalidArgument("axis ", normalize_axis(axis, rank()), " of ", type(),
                          " must have a fixed size");
  }
  return size.number();
}

std::optional<Value> Value::mask() const {
  if (mask_ < 0) return std::nullopt;
  return Value(*builder_, mask_);
}

Value Value::with_mask(const std::optional<Value>& mask) const {
  if (mask && (mask->dtype() != DType::Bool || mask->rank() != 2 || rank() < 2)) {
    throw InvalidArgument("a mask must be bool[batch,time] on a sequence, but ", mask->type(),
                          " was put on ", type());
  }
  Value masked = *this;
  masked.mask_ = mask ? mask->id() : kNoMask;
  return masked;
}

Value constant(Value neighbour, const Tensor& tensor) {
  return neighbour.builder().constant(tensor.clone());
}

Value scalar_like(Value neighbour, double number) {
  return internal::materialize(number, neighbour.builder(), neighbour.dtype());
}

}  // namespace weft
