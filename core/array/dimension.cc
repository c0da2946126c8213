#include "weft/core/array/dimension.h"

#include <algorithm>

#include "weft/core/array/storage.h"
#include "weft/core/error.h"

namespace weft {

Dimension Dimension::with_index(const Index& index) const {
  switch (index.kind) {
    case Index::Kind::Slice:
      return sliced(index);
    case Index::Kind::At:
    case Index::Kind::AtKeepingAxis:
      return spaced(coordinate_of(index.begin.value_or(0)), 1, 1);
    case Index::Kind::Sequence:
      return listed(index.positions);
    case Index::Kind::Hyperslab:
      return blocked(index);
    default:
      throw Unsupported("new_axis and ellipsis apply to an array, not to one of its dimensions");
  }
}

void Dimension::refuse(int64_t coordinate) const {
  throw OutOfRange("index ", coordinate, " is out of range for an axis of size ", num_elements_);
}

int64_t Dimension::coordinate_of(int64_t position) const {
  if (position < -num_elements_ || position >= num_elements_) refuse(position);
  return position < 0 ? position + num_elements_ : position;
}

Dimension Dimension::sliced(const Index& index) const {
  const int64_t size = num_elements_;
  const int64_t step = index.stride;
  if (step == 0) throw InvalidArgument("a slice cannot have the stride 0");
  // A bound may lie one step outside the axis: past its end going up, before its start going down.
  const auto coordinate = [&](int64_t bound) {
    const bool fits = bound >= (step > 0 ? -size : -size - 1) && bound <= size;
    if (!fits && !(size == 0 && bound == 1)) refuse(bound);  // An empty axis has its odd half too.
    return bound < 0 ? bound + size : std::min(bound, size);
  };
  const int64_t first = index.begin ? coordinate(*index.begin) : step > 0 ? 0 : size - 1;
  const int64_t stop = index.end ? coordinate(*index.end) : step > 0 ? size : -1;
  if (size == 0 || (step > 0 ? first >= stop : first <= stop)) return spaced(0, 0, 1);
  if (first == size) refuse(first);
  return spaced(first, (stop - first + (step > 0 ? -1 : 1)) / step + 1, step);
}

Dimension Dimension::spaced(int64_t first, int64_t count, int64_t step) const {
  Dimension result = *this;
  result.num_elements_ = count;
  result.start_ += first * stride_;
  if (count > 1) result.stride_ *= step;  // A step that is never taken could overflow.
  result.is_segmented_ = true;
  return result;
}

Dimension Dimension::listed(std::vector<int64_t> coordinates) const {
  for (int64_t& entry : coordinates) entry = position_of(entry);
  Dimension result = spaced(0, std::ssize(coordinates), 1);
  result.start_ = result.shift_ = 0;
  result.stride_ = 1;
  result.table_ = std::make_shared<const std::vector<int64_t>>(std::move(coordinates));
  return result;
}

Dimension Dimension::blocked(const Index& hyperslab) const {
  const int64_t start = hyperslab.begin.value_or(0);
  const int64_t total = Shape{hyperslab.count, hyperslab.block}.num_elements();
  if (total == 0) return spaced(0, 0, 1);
  // Checked before the table is made, which a wrong count would make huge.
  int64_t last_start = 0;
  if (__builtin_mul_overflow(hyperslab.count - 1, hyperslab.stride, &last_start) ||
      __builtin_add_overflow(last_start, start, &last_start) || std::min(start, last_start) < 0 ||
      std::max(start, last_start) > num_elements_ - hyperslab.block) {
    throw OutOfRange("hyperslab(", start, ", ", hyperslab.stride, ", ", hyperslab.count, ", ",
                     hyperslab.block, ") is out of range for an axis of size ", num_elements_);
  }
  std::vector<int64_t> coordinates = detail::vector_with_room<int64_t>({total});
  for (int64_t k = 0; k < total; ++k) {
    coordinates.push_back(start + k / hyperslab.block * hyperslab.stride + k % hyperslab.block);
  }
  return listed(std::move(coordinates));
}

}  // namespace weft
