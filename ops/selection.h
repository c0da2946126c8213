// Ops whose results have a size that the data decides. The graph pauses at each, learns the size
// and goes on, so its first run at each new size compiles a little.
#pragma once

#include <optional>

#include "weft/ops/value.h"

namespace weft {

/// An integer scalar, however it was computed, in the form that `reshape` or `slice` takes a size
/// in.
Value as_size(Value number);

/// The positions of the elements that are not 0, in row-major order: i64 [count, rank].
Value nonzero(Value x);
/// The entries along `axis` at which the vector `condition` is not 0. Gradients reach `x`.
Value compress(Value x, Value condition, int64_t axis);

struct UniqueRows {
  Value rows;
  /// For each of those, where it first occurs, and how often.
  Value firsts;
  Value counts;
  /// For each row of the input, its position among `rows`.
  Value inverse;
};
/// The distinct entries along axis 0, in ascending order or in that of their first occurrence.
UniqueRows unique_rows(Value x, bool sorted = true);

struct Suppression {
  /// For each class of each example.
  ValueOrNumber most_boxes;
  /// A box goes if its intersection over union with a better one is above this.
  ValueOrNumber overlap;
  /// If given, only boxes that score above it count.
  std::optional<ValueOrNumber> score;
  /// Whether a box is a centre and two sides, and not two opposite corners.
  bool is_centred = false;
};
/// For `boxes` [batch, count, 4] and `scores` [batch, classes, count], the kept boxes as i64 rows
/// of (example, class, box), each class's from the best down.
Value non_max_suppression(Value boxes, Value scores, const Suppression& settings);

}  // namespace weft
