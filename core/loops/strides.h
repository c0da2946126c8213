// Arithmetic on the sizes and strides of views.
#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/shape.h"

namespace weft::internal {

/// The coordinates of the element that comes `index`-th in row-major order.
inline AxisVector coordinates_of(int64_t index, const AxisVector& sizes) {
  AxisVector coordinates = sizes;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    coordinates[axis] = index == 0 ? 0 : index % sizes[axis];
    if (index != 0) index /= sizes[axis];
  }
  return coordinates;
}

inline int64_t offset_of(const AxisVector& coordinates, const Strides& strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) offset += coordinates[axis] * strides[axis];
  return offset;
}

/// The axes whose size is not 1, from the longest stride to the shortest.
AxisVector axes_by_stride(const Shape& shape, const Strides& strides);

/// Whether the elements lie in row-major order without gaps.
bool is_row_major(const Shape& shape, const Strides& strides);

/// Whether a stride of zero makes one element stand at several coordinates.
bool repeats_elements(const Shape& shape, const Strides& strides);

/// `pattern` with its one unknown size, if any, chosen so that it holds as much as `shape`.
Shape completed(const Shape& pattern, const Shape& shape);

/// The strides that show the same elements, in the same order, under `target`; empty if none do.
/// Throws InvalidArgument if the numbers of elements differ.
std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides,
                                        const Shape& target);

/// `order` with negative axes counted from the end. Throws unless it names each axis once.
AxisVector normalize_permutation(const AxisVector& order, int rank);

}  // namespace weft::internal
