// What the shape rules of several op families share. Each throws InvalidArgument, giving the types.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weft/ops/ir/op.h"
#include "weft/ops/structure.h"

namespace weft::internal {

/// The type without its contents.
inline TensorType like(const TensorType& type) { return {type.dtype, type.sizes}; }

/// The same without its names, which are promises about one graph's inputs.
TensorType with_numbers_only(const TensorType& type);

/// The rule of an op whose one result has the type of its first input.
Types infer_like_first(const Types& inputs, const Attributes& attributes);

/// The rule of a norm's gradient, whose inputs start with the norm's input and scale.
Types infer_norm_gradients(const Types& inputs, const Attributes& attributes);

/// The better known of two sizes that must be equal; empty if they are different numbers.
std::optional<Size> unify(const Size& left, const Size& right);
/// Whether the two could be equal when the graph runs.
bool may_equal(const Sizes& left, const Sizes& right);
Sizes broadcast_sizes(const Sizes& left, const Sizes& right);
/// The sum of two sizes, as far as it is known.
Size add_sizes(const Size& left, const Size& right);

void require_f32(const Types& inputs);
void require_same_dtype(const TensorType& left, const TensorType& right);
void require_rank(const TensorType& type, int least, int most = kMaxRank);
/// `vector` must have one axis, of `size` elements.
void require_vector(const TensorType& vector, const Size& size, std::string_view role);
/// The "epsilon" attribute must be positive.
void require_epsilon(const Attributes& attributes);

/// Whether an optional attribute is there, and is not 0.
inline bool is_set(const Attributes& attributes, std::string_view name) {
  return attributes.contains(name) && attributes.integer(name) != 0;
}
/// The "axis" attribute, in 0..rank-1.
int axis_attribute(const Attributes& attributes, int rank);

/// Packs sizes into the i64 vector that an op takes them as, and reads them back out.
Value pack_sizes(FunctionBuilder& builder, const SizeList& sizes);
const Sizes& unpack_sizes(const TensorType& packed);

/// Lets an element-wise op work on sizes while the graph is built. `rule` gives an element of the
/// result from one of each input, as far as it is known.
Op with_contents(Op op, Size (*rule)(std::span<const Size> elements));

inline SizeList to_size_list(const Shape& shape) { return {shape.begin(), shape.end()}; }
inline Shape shape_of(Value value) { return value.type().shape(); }

/// Every axis of `x` but `kept`.
std::vector<int64_t> axes_except(Value x, int64_t kept);
/// Reshapes a vector so that it broadcasts along `axis` of `x`.
Value along_axis(Value vector, Value x, int64_t axis);

/// All axes but the last, as one.
inline Shape as_matrix(const Shape& shape) {
  return {shape.with_size(-1, 1).num_elements(), shape[-1]};
}

}  // namespace weft::internal
