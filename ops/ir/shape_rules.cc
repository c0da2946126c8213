#include "weft/ops/ir/shape_rules.h"

#include <algorithm>

namespace weft::internal {

TensorType with_numbers_only(const TensorType& type) {
  TensorType fixed = like(type);
  std::ranges::replace_if(fixed.sizes, &Size::is_name, Size());
  return fixed;
}

Types infer_like_first(const Types& inputs, const Attributes&) { return {like(inputs[0])}; }

Types infer_norm_gradients(const Types& inputs, const Attributes&) {
  return {like(inputs[0]), like(inputs[1]), like(inputs[1])};
}

std::optional<Size> unify(const Size& left, const Size& right) {
  if (left.is_number() && right.is_number() && left != right) return std::nullopt;
  if (left.is_number() || right.is_number()) return left.is_number() ? left : right;
  return left.is_name() ? left : right;
}

bool may_equal(const Sizes& left, const Sizes& right) {
  return std::ranges::equal(left, right, [](const Size& one, const Size& other) {
    return unify(one, other).has_value();
  });
}

Sizes broadcast_sizes(const Sizes& left, const Sizes& right) {
  const Sizes& shorter = left.size() < right.size() ? left : right;
  Sizes sizes = left.size() < right.size() ? right : left;
  for (size_t back = 1; back <= shorter.size(); ++back) {
    Size& size = sizes[sizes.size() - back];
    const Size& other = shorter[shorter.size() - back];
    if (other == 1) continue;
    const std::optional<Size> both = size == 1 ? other : unify(size, other);
    if (!both) throw InvalidArgument("the shapes ", left, " and ", right, " do not broadcast");
    // Of two different names, either may turn out to be 1.
    size = size.is_name() && other.is_name() && size != other ? Size() : *both;
  }
  return sizes;
}

Size add_sizes(const Size& left, const Size& right) {
  if (left == 0 || right == 0) return left == 0 ? right : left;
  if (!left.is_number() || !right.is_number()) return {};
  int64_t total = 0;
  if (__builtin_add_overflow(left.number(), right.number(), &total)) {
    throw InvalidArgument("the sizes ", left, " and ", right, " are too large");
  }
  return total;
}

void require_f32(const Types& inputs) {
  for (const TensorType& input : inputs) {
    if (input.dtype != DType::F32) throw InvalidArgument("it takes f32, but was given ", input);
  }
}

void require_same_dtype(const TensorType& left, const TensorType& right) {
  if (left.dtype != right.dtype) {
    throw InvalidArgument(left, " and ", right, " differ in element type; cast one of them");
  }
}

void require_rank(const TensorType& type, int least, int most) {
  if (type.rank() >= least && type.rank() <= most) return;
  const std::string range = most == least      ? ""
                            : most == kMaxRank ? " or more"
                                               : join_text(" to ", most);
  throw InvalidArgument(type, " has ", type.rank(), " axes, but ", least, range, " were expected");
}

void require_vector(const TensorType& vector, const Size& size, std::string_view role) {
  if (!may_equal(vector.sizes, {size})) {
    throw InvalidArgument("the ", role, " is ", vector, ", but [", size, "] was expected");
  }
}

void require_epsilon(const Attributes& attributes) {
  const double epsilon = attributes.real("epsilon");
  if (!(epsilon > 0)) throw InvalidArgument("epsilon must be above 0, not ", epsilon);
}

int axis_attribute(const Attributes& attributes, int rank) {
  return normalize_axis(attributes.integer("axis"), rank);
}

Value pack_sizes(FunctionBuilder& builder, const SizeList& sizes) {
  std::vector<int64_t> numbers;
  for (const ValueOrNumber& size : sizes) {
    if (const int64_t* number = std::get_if<int64_t>(&size.held)) numbers.push_back(*number);
  }
  if (numbers.size() == sizes.size())
    return builder.constant(Tensor::of({std::ssize(numbers)}, numbers));
  const Value one = builder.constant(Tensor::of<int64_t>({1}, {1}));
  Values parts;
  for (const ValueOrNumber& size : sizes) {
    parts.push_back(emit("reshape", {materialize(size, builder, DType::I64), one}));
  }
  return concatenate(parts, 0);
}

const Sizes& unpack_sizes(const TensorType& packed) {
  if (!packed.contents || packed.dtype != DType::I64) {
    throw InvalidArgument("sizes must be i64 and follow from the shapes of the inputs, but ",
                          packed, " does not");
  }
  return *packed.contents;
}

Op with_contents(Op op, Size (*rule)(std::span<const Size> elements)) {
  op.infer = [infer = op.infer, rule](const Types& inputs, const Attributes& attributes) {
    Types results = infer(inputs, attributes);
    const auto has_contents = [](const TensorType& input) { return input.contents.has_value(); };
    if (!can_have_contents(results[0]) || !std::ranges::all_of(inputs, has_contents))
      return results;
    Sizes& contents = results[0].contents.emplace();
    for (int64_t i = 0; i < results[0].shape().num_elements(); ++i) {
      Sizes elements;
      for (const TensorType& input : inputs)
        elements.push_back((*input.contents)[i % input.contents->size()]);
      contents.push_back(rule(elements));
    }
    return results;
  };
  return op;
}

std::vector<int64_t> axes_except(Value x, int64_t kept) {
  std::vector<int64_t> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != normalize_axis(kept, x.rank())) axes.push_back(axis);
  }
  return axes;
}

Value along_axis(Value vector, Value x, int64_t axis) {
  SizeList sizes(x.rank() - normalize_axis(axis, x.rank()), 1);
  sizes[0] = size_of(vector, 0);
  return reshape(vector, sizes);
}

}  // namespace weft::internal
