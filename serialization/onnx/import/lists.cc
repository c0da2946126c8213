#include "weft/serialization/onnx/import/lists.h"

#include <algorithm>

#include "weft/ops/activation.h"
#include "weft/ops/ir/evaluate.h"

namespace weft::internal {

Value integer(Value neighbour, const ValueOrNumber& number) {
  return materialize(number, neighbour.builder(), DType::I64);
}

Value settle(Value numbers) { return emit("settle", {cast(numbers, DType::I64)}); }

std::optional<std::vector<int64_t>> known_integers(Value list) {
  const std::optional<Tensor> known = evaluate(list);
  return known ? std::optional(known->to_vector<int64_t>()) : std::nullopt;
}

std::optional<double> known_number(Value x) {
  if (!x.type().is_concrete() || shape_of(x).num_elements() != 1) return std::nullopt;
  const std::optional<Tensor> known = evaluate(x);
  return known ? std::optional(known->item<double>()) : std::nullopt;
}

Values elements(Value list) {
  constexpr int64_t kLongest = 1 << 16;
  require_rank(list.type(), 1, 1);
  if (list.fixed_size(0) > kLongest) throw Unsupported("the list ", list.type(), " is too long");
  const std::optional<Tensor> known = evaluate(list);
  Values scalars;
  for (int64_t i = 0; i < list.fixed_size(0); ++i) {
    scalars.push_back(known ? constant(list, known->rows(i, i + 1).reshape({}))
                            : scalar(slice(list, 0, i, i + 1)));
  }
  return scalars;
}

SizeList as_sizes(Value list) {
  SizeList sizes;
  for (const Value size : elements(list)) sizes.emplace_back(settle(size));
  return sizes;
}

SizeList sizes_of(Value x, int begin, int end) {
  SizeList sizes;
  for (int axis = begin; axis < end; ++axis) sizes.emplace_back(size_of(x, axis));
  return sizes;
}

Value count(Value x, int begin, int end) {
  if (begin >= end) return integer(x, 1);
  return begin + 1 == end ? size_of(x, begin) : size_of(x, begin) * count(x, begin + 1, end);
}

SizeList operator+(SizeList left, const SizeList& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Values per_axis(Value list, const std::optional<Value>& axes, int rank,
                const ValueOrNumber& otherwise) {
  const Values given = elements(list);
  if (std::ssize(given) > rank || (axes && axes->fixed_size(0) != std::ssize(given))) {
    throw InvalidArgument("a list of ", given.size(), " numbers does not suit ",
                          axes ? axes->fixed_size(0) : rank, " axes");
  }
  Values scalars(rank, materialize(otherwise, list.builder(), list.dtype()));
  if (!axes) {
    std::ranges::copy(given, scalars.begin());
  } else if (const auto known = known_integers(*axes)) {
    std::vector<bool> seen(rank);
    for (size_t i = 0; i < given.size(); ++i) {
      const int axis = normalize_axis((*known)[i], rank);
      if (seen[axis]) throw InvalidArgument("axis ", axis, " is given twice");
      seen[axis] = true;
      scalars[axis] = given[i];
    }
  } else {
    const Value places = take_wrapping(iota(integer(list, rank)), *axes, 0);
    scalars = elements(emit("scatter_set", {broadcast_to(scalars.at(0), {rank}), places, list}));
  }
  return scalars;
}

Values select_axes(Value axes, int rank) {
  Values flags = per_axis(broadcast_to(integer(axes, 1), {axes.fixed_size(0)}), axes, rank, 0);
  std::ranges::transform(flags, flags.begin(), settle);
  return flags;
}

Value around_axis(Value x, Value axis) {
  const Value positions = iota(integer(x, x.rank()));
  const Value chosen = take_wrapping(positions, axis, 0);
  const auto product_where = [&](Value condition) {
    return settle(scalar(emit("product", {where(condition, shape_list(x), 1)},
                              {{"axes", std::vector<int64_t>{0}}})));
  };
  return reshape(x, {product_where(positions < chosen), product_where(equal(positions, chosen)),
                     product_where(positions > chosen)});
}

Value squeeze_axes(Value x, Value axes) {
  const Values flags = select_axes(axes, x.rank());
  SizeList kept;
  if (known_integers(axes)) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (known_number(flags[axis]) == 0) kept.emplace_back(size_of(x, axis));
    }
    return reshape(x, kept);
  }
  // Ranking the flags puts the kept axes first, in their order.
  const Value places = emit("top_indices",
                            {pack_sizes(x.builder(), {flags.begin(), flags.end()}),
                             integer(x, x.rank() - axes.fixed_size(0))},
                            {{"axis", 0}, {"largest", 0}});
  return reshape(x, as_sizes(take(shape_list(x), places, 0)));
}

Value unsqueeze_axes(Value x, Value axes) {
  if (axes.fixed_size(0) > kMaxRank) throw InvalidArgument(axes.type(), " names too many axes");
  const Values flags = select_axes(axes, x.rank() + static_cast<int>(axes.fixed_size(0)));
  const Value old_sizes = pack_sizes(x.builder(), sizes_of(x) + SizeList{1});
  SizeList sizes;
  for (Value next = integer(x, 0); const Value is_new : flags) {
    if (const std::optional<double> known = known_number(is_new);
        known && constant_of(next) != nullptr) {
      sizes.emplace_back(known == 1 ? integer(x, 1)
                                    : size_of(x, constant_of(next)->item<int64_t>()));
    } else {
      sizes.emplace_back(settle(where(equal(is_new, 1), 1, take(old_sizes, next, 0))));
    }
    next += 1 - is_new;
  }
  return reshape(x, sizes);
}

Value take_wrapping(Value x, Value indices, int64_t axis) {
  return emit("take", {x, cast(indices, DType::I64)}, {{"axis", axis}, {"wraps", 1}});
}

Value take_along_wrapping(Value x, Value indices, int64_t axis) {
  return emit("take_along", {x, cast(indices, DType::I64)}, {{"axis", axis}, {"wraps", 1}});
}

Value largest_along(Value x, int axis) {
  return emit("max", {x}, {{"axes", std::vector<int64_t>{axis}}, {"takes_empty", 1}});
}

Value check(Value x, Value condition, std::string message) {
  return emit("check", {x, scalar(condition)}, {{"message", std::move(message)}});
}

Value root(Value squares) {
  const Value is_zero = equal(squares, 0);
  return where(is_zero, 0, sqrt(where(is_zero, 1, squares)));
}

Value softmax_of_floats(Value x, int axis, bool logarithmic) {
  if (x.dtype() == DType::F32) return logarithmic ? log_softmax(x, axis) : softmax(x, axis);
  const Value shifted = x - stop_gradient(largest_along(x, axis));
  const Value total = sum(exp(shifted), {axis}, true);
  return logarithmic ? shifted - log(total) : exp(shifted) / total;
}

Value zeros(Value like, const SizeList& sizes) { return broadcast_to(scalar_like(like, 0), sizes); }

}  // namespace weft::internal
