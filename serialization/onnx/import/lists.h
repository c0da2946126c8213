// Arithmetic on sizes and axes that may be known now, or only once the model's inputs are.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "weft/ops/families/compositions.h"
#include "weft/ops/ir/shape_rules.h"
#include "weft/ops/math.h"
#include "weft/serialization/onnx/import/operators.h"

namespace weft::internal {

/// An i64 scalar in the same function as `neighbour`.
Value integer(Value neighbour, const ValueOrNumber& number);
/// The only element of a tensor, as a scalar.
inline Value scalar(Value x) { return reshape(x, {}); }
/// A scalar or a short list as i64, in the form that ops take sizes in.
Value settle(Value numbers);

/// Empty unless the elements follow from constants.
std::optional<std::vector<int64_t>> known_integers(Value list);
std::optional<double> known_number(Value x);

/// The sizes of `x` as an i64 list.
inline Value shape_list(Value x) { return pack_sizes(x.builder(), sizes_of(x)); }
/// The elements of a list of fixed length, as scalars.
Values elements(Value list);
/// The same, settled.
SizeList as_sizes(Value list);
/// The sizes of the axes begin..end-1, and their product.
SizeList sizes_of(Value x, int begin, int end);
Value count(Value x, int begin, int end);
inline Value count(Value x) { return count(x, 0, x.rank()); }
SizeList operator+(SizeList left, const SizeList& right);

/// One scalar for each of `rank` axes: the element of `list` at the place where `axes` names that
/// axis, else `otherwise`. Without `axes`, the list is for the first ones.
Values per_axis(Value list, const std::optional<Value>& axes, int rank,
                const ValueOrNumber& otherwise);
/// For each of `rank` axes, the i64 scalar 1 if `axes` names it, and else 0.
Values select_axes(Value axes, int rank);

/// `x` as [the axes before, that axis, the axes after], for an axis that is an i64 scalar.
Value around_axis(Value x, Value axis);
/// Drops axes of size 1, or inserts them where `axes` names those of the result.
Value squeeze_axes(Value x, Value axes);
Value unsqueeze_axes(Value x, Value axes);

/// `take` and `take_along`, where a negative index counts from the end.
Value take_wrapping(Value x, Value indices, int64_t axis);
Value take_along_wrapping(Value x, Value indices, int64_t axis);
/// The largest element along an axis, which stays with size 1. Of none, it is the lowest number.
Value largest_along(Value x, int axis);

/// `x`, unless `condition` turns out false. Then it throws Unsupported with the message.
Value check(Value x, Value condition, std::string message);
/// The square root of a sum of squares. As in PyTorch's norms, its gradient at 0 is 0.
Value root(Value squares);
/// `softmax` or `log_softmax`, on f64 too.
Value softmax_of_floats(Value x, int axis, bool logarithmic = false);
/// A tensor of zeros with the element type of `like`.
Value zeros(Value like, const SizeList& sizes);

}  // namespace weft::internal
