#include "weft/ops/ir/layout.h"

#include <algorithm>
#include <numeric>

#include "weft/core/error.h"
#include "weft/core/loops/loops.h"
#include "weft/core/loops/strides.h"

namespace weft::internal {
namespace {

AxisVector natural_order(int rank) {
  AxisVector order = AxisVector::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

Layout Layout::row_major(DType dtype, const Shape& shape) {
  return ordered(dtype, shape, natural_order(shape.rank()));
}

Layout Layout::ordered(DType dtype, const Shape& shape, const AxisVector& order) {
  Layout layout{dtype, shape, Strides::filled(order.size(), 0)};
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = stride;
    stride *= std::max<int64_t>(shape[order[i]], 1);
  }
  return layout;
}

Layout Layout::of(const Tensor& tensor) {
  return {tensor.dtype(), tensor.shape(), tensor.strides()};
}

Layout Layout::with_innermost(int64_t axis) const {
  const int innermost = normalize_axis(axis, shape.rank());
  AxisVector axes = natural_order(shape.rank());
  axes.erase(innermost);
  axes.push_back(innermost);
  return ordered(dtype, shape, axes);
}

Layout Layout::with_pitch(int64_t pitch) const {
  return {dtype, shape, row_major(dtype, shape.with_size(1, pitch)).channels_last().strides};
}

std::optional<int64_t> Layout::pitch() const {
  if (packing) return std::nullopt;
  int64_t step = shape[1];
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis != 1 && shape[axis] > 1) step = strides[axis];
  }
  return step >= shape[1] && *this == with_pitch(step) ? std::optional(step) : std::nullopt;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const {
  const std::optional<Strides> found = reshaped_strides(shape, strides, target);
  if (!found) return std::nullopt;
  return Layout{dtype, target, *found};
}

Layout Layout::transposed(const AxisVector& order) const {
  AxisVector sizes;
  Strides moved;
  for (const int64_t axis : order) {
    sizes.push_back(shape[axis]);
    moved.push_back(strides[axis]);
  }
  return {dtype, Shape(sizes), moved};
}

Layout Layout::broadcast_to(const Shape& target) const {
  return {dtype, target, broadcast_strides(shape, strides, target)};
}

AxisVector Layout::order() const {
  // The stride of an axis of size 1 says nothing, so those keep their places.
  const AxisVector sorted = axes_by_stride(shape, strides);
  AxisVector axes = natural_order(shape.rank());
  for (size_t next = 0; int64_t& axis : axes) {
    if (shape[axis] != 1) axis = sorted[next++];
  }
  return axes;
}

bool Layout::is_dense() const { return !packing && *this == ordered(dtype, shape, order()); }

bool Layout::is_broadcast() const { return !packing && repeats_elements(shape, strides); }

int64_t Layout::bytes() const {
  if (packing) return packing->bytes();
  if (shape.num_elements() == 0) return 0;
  int64_t last = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return (last + 1) * element_bytes(dtype);
}

bool operator==(const Layout& left, const Layout& right) {
  if (left.dtype != right.dtype || left.shape != right.shape) return false;
  if (left.packing || right.packing) {
    return left.packing && right.packing && left.packing->equals(*right.packing);
  }
  if (left.shape.num_elements() == 0) return true;
  for (int axis = 0; axis < left.shape.rank(); ++axis) {
    if (left.shape[axis] > 1 && left.strides[axis] != right.strides[axis]) return false;
  }
  return true;
}

std::string to_string(const Layout& layout) {
  const std::string type = join_text(layout.dtype, layout.shape);
  return layout.packing ? type + " packed" : join_text(type, " strides ", layout.strides);
}

}  // namespace weft::internal
