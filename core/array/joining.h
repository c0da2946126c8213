// Joins arrays of any element type into a new one.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "weft/core/array/factories.h"

namespace weft {
namespace detail {

/// Throws InvalidArgument unless there are parts, and they agree on every other axis.
Shape concatenated_shape(std::span<const Shape> parts, int64_t axis);

}  // namespace detail

/// End to end along an axis that they have. T needs a default constructor.
template <typename T>
auto concatenate(const std::vector<NdArray<T>>& parts, int64_t axis = 0) {
  std::vector<Shape> shapes;
  shapes.reserve(parts.size());
  for (const NdArray<T>& part : parts) shapes.push_back(part.shape());
  auto joined = of_objects<std::remove_const_t<T>>(detail::concatenated_shape(shapes, axis));
  std::vector<Index> place(normalize_axis(axis, joined.rank()) + 1, all());
  int64_t start = 0;
  for (const NdArray<T>& part : parts) {
    place.back() = range(start, start + part.shape()[axis]);
    joined.slice(place).copy_from(part);
    start += part.shape()[axis];
  }
  return joined;
}
template <typename T>
auto concatenate(std::initializer_list<NdArray<T>> parts, int64_t axis = 0) {
  return concatenate(std::vector(parts), axis);
}

/// Side by side along a new axis, which is `axis` of the result. They must have one shape.
template <typename T>
auto stack(std::vector<NdArray<T>> parts, int64_t axis = 0) {
  for (const NdArray<T>& part : parts) {
    if (part.shape() != parts[0].shape()) {
      throw InvalidArgument("cannot stack shapes ", parts[0].shape(), " and ", part.shape());
    }
  }
  for (NdArray<T>& part : parts) part = part.unsqueeze(axis);
  return concatenate(parts, axis);
}
template <typename T>
auto stack(std::initializer_list<NdArray<T>> parts, int64_t axis = 0) {
  return stack(std::vector(parts), axis);
}

}  // namespace weft
