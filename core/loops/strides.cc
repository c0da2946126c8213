#include "weft/core/loops/strides.h"

#include <algorithm>
#include <bitset>
#include <cstdlib>

#include "weft/core/error.h"

namespace weft::internal {

AxisVector axes_by_stride(const Shape& shape, const Strides& strides) {
  AxisVector axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.sizes()[axis] == 1) continue;
    size_t place = axes.size();
    while (place > 0 && std::abs(strides[axes[place - 1]]) < std::abs(strides[axis])) --place;
    axes.insert(place, axis);
  }
  return axes;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  int64_t expected = 1;
  for (size_t axis = strides.size(); axis-- > 0;) {
    const int64_t size = shape.sizes()[axis];
    if (size != 1 && strides[axis] != expected) return shape.num_elements() == 0;
    expected *= size;
  }
  return true;
}

bool repeats_elements(const Shape& shape, const Strides& strides) {
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] == 0 && shape.sizes()[axis] > 1) return shape.num_elements() > 0;
  }
  return false;
}

Shape completed(const Shape& pattern, const Shape& shape) {
  const int64_t* const unknown = std::ranges::find(pattern, Shape::kUnknown);
  if (unknown == pattern.end()) return pattern;
  const int64_t axis = unknown - pattern.begin();
  const Shape known = pattern.with_size(axis, 1);
  const int64_t divisor = known.is_fully_known() ? known.num_elements() : 0;
  if (divisor == 0 || shape.num_elements() % divisor != 0) {
    throw InvalidArgument("cannot reshape ", shape, " to ", pattern, ": no one size fits the -1");
  }
  return pattern.with_size(axis, shape.num_elements() / divisor);
}

std::optional<Strides> reshaped_strides(const Shape& shape, const Strides& strides,
                                        const Shape& target) {
  if (shape.num_elements() != target.num_elements()) {
    throw InvalidArgument("cannot reshape ", shape, " (", shape.num_elements(), " elements) to ",
                          target, " (", target.num_elements(), " elements)");
  }
  if (is_row_major(shape, strides)) return row_major_strides(target);

  // From the last axis back, each new axis is cut from a run of evenly spaced elements.
  Strides result = target.sizes();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  size_t unused = strides.size();
  for (size_t axis = result.size(); axis-- > 0;) {
    const int64_t size = target.sizes()[axis];
    while (run_length % size != 0) {
      const int64_t next_size = shape.sizes()[--unused];
      if (run_length == 1) run_stride = strides[unused];
      if (next_size != 1 && strides[unused] != run_stride * run_length) return std::nullopt;
      run_length *= next_size;
    }
    result[axis] = run_stride;
    run_stride *= size;
    run_length /= size;
  }
  return result;
}

AxisVector normalize_permutation(const AxisVector& order, int rank) {
  AxisVector axes = order;
  std::bitset<kMaxRank> seen;
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    seen.set(axis);
  }
  if (std::ssize(order) != rank || seen.count() != order.size()) {
    throw InvalidArgument("the order ", order, " does not name each of ", rank, " axes once");
  }
  return axes;
}

}  // namespace weft::internal
