// Ops that rearrange graph values. A negative axis counts from the end.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "weft/ops/value.h"

namespace weft {

/// Sizes given as whole numbers or as i64 scalars computed from `size_of`.
using SizeList = std::vector<ValueOrNumber>;

/// The size of an axis as an i64 scalar, which costs nothing when the graph runs.
Value size_of(Value x, int64_t axis);
/// Those of all axes.
SizeList sizes_of(Value x);
/// `x`, if it has these sizes. Otherwise an error that calls it `subject`, as soon as that is
/// known.
Value expect_sizes(Value x, const SizeList& sizes, std::string_view subject);
/// The i64 vector 0, 1, ..., count - 1.
Value iota(Value count);

/// The same elements in row-major order. One size may be -1, for whatever is left.
Value reshape(Value x, const SizeList& sizes);
/// Inserts an axis of size 1, which is `axis` of the result.
Value unsqueeze(Value x, int64_t axis);
/// Removes an axis of size 1.
Value squeeze(Value x, int64_t axis);
/// Axis i of the result is axis `order[i]` of `x`.
Value transpose(Value x, const std::vector<int64_t>& order);
Value swap_axes(Value x, int64_t first, int64_t second);
/// Broadcasts `x` and `sizes` against each other.
Value broadcast_to(Value x, const SizeList& sizes);

/// The `end` of a slice that runs to the last position.
inline constexpr int64_t kToEnd = std::numeric_limits<int64_t>::max();
/// Python's `x[begin:end:step]` on one axis, for a positive step.
Value slice(Value x, int64_t axis, const ValueOrNumber& begin, const ValueOrNumber& end = kToEnd,
            int64_t step = 1);
/// Cuts an axis into `count` equal parts.
std::vector<Value> split(Value x, int64_t axis, int64_t count);
/// End to end along an axis. They must agree on all others.
Value concatenate(const std::vector<Value>& parts, int64_t axis);
/// Reverses an axis.
Value flip(Value x, int64_t axis);
/// Adds `before[i]` and `after[i]` cells of `fill` at the ends of each axis i.
Value pad(Value x, const SizeList& before, const SizeList& after, double fill = 0);
/// The same on one axis.
Value pad_axis(Value x, int64_t axis, const ValueOrNumber& before, const ValueOrNumber& after,
               double fill = 0);

// An index below 0 or past the end throws OutOfRange when the graph runs.

/// NumPy's `take`: the axes of `indices` replace `axis`.
Value take(Value x, Value indices, int64_t axis);
/// NumPy's `take_along_axis`, for `indices` that have the sizes of `x` on every other axis.
Value take_along(Value x, Value indices, int64_t axis);

}  // namespace weft
