#include "weft/core/array/joining.h"

namespace weft {

Shape detail::concatenated_shape(std::span<const Shape> parts, int64_t axis) {
  if (parts.empty()) throw InvalidArgument("there are no arrays to join");
  const Shape others = parts[0].with_size(axis, Shape::kUnknown);
  int64_t total = 0;
  for (const Shape& part : parts) {
    if (!others.is_compatible_with(part) || __builtin_add_overflow(total, part[axis], &total)) {
      throw InvalidArgument("cannot concatenate shapes ", parts[0], " and ", part, " along axis ",
                            axis);
    }
  }
  return others.with_size(axis, total);
}

}  // namespace weft
