// Sequences and optionals. containers.h says which tensors stand for them.
#include <algorithm>

#include "weft/serialization/onnx/import/element_type.h"
#include "weft/serialization/onnx/import/lists.h"

namespace weft::internal {
namespace {

struct Sequence {
  static Sequence of(Value x) {
    return {reshape(x, {count(x)}), reshape(shape_list(x), {1, x.rank()})};
  }
  /// The number of columns of `shapes` is the tensors' rank, so it must not be left open.
  static Sequence first_input(Call& call) {
    call.require_known_sizes();
    return {call.exact_input(0), call.input(1)};
  }
  /// One that has never held a tensor has no rank, and suits any.
  static Sequence joined(std::vector<Sequence> parts) {
    const Sequence first = parts.at(0);
    std::erase_if(parts,
                  [](const Sequence& part) { return part.shapes.type().sizes == Sizes{0, 0}; });
    if (parts.empty()) return first;
    Values elements;
    Values shapes;
    for (const Sequence& part : parts) {
      elements.push_back(part.elements);
      shapes.push_back(part.shapes);
    }
    return {concatenate(elements, 0), concatenate(shapes, 0)};
  }

  Value length() const { return size_of(shapes, 0); }
  /// The input's position, in 0..length() - 1 or with `past_end` up to length().
  Value position(Value given, bool past_end = false) const {
    const Value at = cast(scalar(given), DType::I64);
    return check(where(at < 0, at + length(), at),
                 (at >= 0 - length()) & (at < length() + (past_end ? 1 : 0)),
                 "the position lies outside the sequence");
  }
  /// The number of elements in the tensors before that position.
  Value offset(Value position) const {
    const Value counts =
        emit("product", {pad_axis(shapes, 1, 1, 0, 1)}, {{"axes", std::vector<int64_t>{1}}});
    return sum(where(unsqueeze(iota(length()), 1) < position, counts, 0));
  }
  Sequence range(Value begin, Value end) const {
    return {slice(elements, 0, settle(offset(begin)), settle(offset(end))),
            slice(shapes, 0, settle(begin), settle(end))};
  }
  Values outputs() const { return {elements, shapes}; }

  Value elements;
  Value shapes;
};

Outputs empty_sequence(Call& call) {
  return Values{
      call.constant(Tensor::zeros(dtype_from_onnx(call.get_or<int64_t>("dtype", 1)), {0})),
      call.constant(Tensor::zeros(DType::I64, {0, 0}))};
}

Outputs construct_sequence(Call& call) {
  std::vector<Sequence> parts;
  parts.reserve(call.num_inputs());
  for (size_t i = 0; i < call.num_inputs(); ++i) parts.push_back(Sequence::of(call.exact_input(i)));
  return Sequence::joined(parts).outputs();
}

Outputs tensor_at(Call& call) {
  const Sequence sequence = Sequence::first_input(call);
  const Value at = sequence.position(call.input(2));
  const SizeList sizes = as_sizes(take(sequence.shapes, at, 0));
  Value total = call.constant(1);
  for (const ValueOrNumber& size : sizes) total *= size;
  const Value first = sequence.offset(at);
  // A slice at a position that changes would need a plan for each.
  return reshape(known_number(call.input(2))
                     ? slice(sequence.elements, 0, settle(first), settle(first + total))
                     : take(sequence.elements, iota(settle(total)) + first, 0),
                 sizes);
}

Outputs insert_tensor(Call& call) {
  const Sequence sequence = Sequence::first_input(call);
  const Sequence added = Sequence::of(call.exact_input(2));
  if (!call.has_input(3) || sequence.shapes.type()[0] == 0)
    return Sequence::joined({sequence, added}).outputs();
  const Value at = sequence.position(call.input(3), true);
  return Sequence::joined(
             {sequence.range(call.constant(0), at), added, sequence.range(at, sequence.length())})
      .outputs();
}

Outputs erase_tensor(Call& call) {
  const Sequence sequence = Sequence::first_input(call);
  const Value at = sequence.position(call.optional_input(2).value_or(call.constant(-1)));
  return Sequence::joined(
             {sequence.range(call.constant(0), at), sequence.range(at + 1, sequence.length())})
      .outputs();
}

Outputs join_sequence(Call& call) {
  const Sequence sequence = Sequence::first_input(call);
  Value shapes = sequence.shapes;
  const bool is_new = call.flag("new_axis");
  const int axis = call.axis(static_cast<int>(shapes.fixed_size(1)) + (is_new ? 1 : 0));
  if (is_new)
    shapes =
        concatenate({pad_axis(slice(shapes, 1, 0, axis), 1, 0, 1, 1), slice(shapes, 1, axis)}, 1);
  const Value first = take(shapes, sequence.position(call.constant(0)), 0);
  const Value agrees =
      min(cast(equal(shapes, first) | equal(iota(size_of(shapes, 1)), axis), DType::I64));
  const Value lengths = squeeze(slice(shapes, 1, axis, axis + 1), 1);
  SizeList sizes = as_sizes(first);
  sizes[axis] = settle(check(sum(lengths), agrees > 0, "its tensors differ on another axis"));
  if (axis == 0) return reshape(sequence.elements, sizes);

  // Each tensor is [outer, its length, inner]. This finds the row of `inner` for each place.
  Value outer = call.constant(1);
  Value inner = call.constant(1);
  for (int i = 0; i < std::ssize(sizes); ++i) {
    if (i != axis) (i < axis ? outer : inner) *= sizes[i];
  }
  const Value total = integer(outer, sizes[axis]);
  const Value ends = emit("cumulative_sum", {lengths}, {{"axis", 0}});
  const Value marks =
      emit("scatter_add", {zeros(ends, {total + 1}), ends, zeros(ends, sizes_of(ends)) + 1});
  const Value owners = slice(emit("cumulative_sum", {marks}, {{"axis", 0}}), 0, 0, total);
  const Value starts = take(ends - lengths, owners, 0);
  const Value rows =
      starts * (outer - 1) + iota(total) + unsqueeze(iota(outer), 1) * take(lengths, owners, 0);
  return reshape(take(reshape(sequence.elements, {outer * total, inner}), rows, 0), sizes);
}

Outputs split_to_sequence(Call& call) {
  const Value x = call.exact_input(0);
  const int axis = normalize_axis(call.get_or<int64_t>("axis", 0), x.rank());
  // The specification ignores keepdims beside a length, but PyTorch's unbind relies on it beside 1.
  const bool keeps_axis = call.get_or<int64_t>("keepdims", 1) != 0 ||
                          (call.has_input(1) && known_number(call.input(1)) != 1);
  const Value size = size_of(x, axis);
  if (call.has_input(1) && call.input(1).rank() > 0) {
    std::vector<Sequence> parts;
    Value end = call.constant(0);
    for (const Value length : elements(call.input(1))) {
      const Value begin = std::exchange(end, end + settle(length));
      parts.push_back(Sequence::of(slice(x, axis, begin, end)));
    }
    if (parts.empty()) throw InvalidArgument("its list of lengths is empty");
    const Sequence all = Sequence::joined(parts);
    return Values{all.elements, check(all.shapes, equal(end, size),
                                      "its parts do not add up to the size of the axis")};
  }
  const Value given = call.has_input(1) ? cast(call.input(1), DType::I64) : call.constant(1);
  const Value length = settle(check(given, given > 0, "its parts must not be empty"));
  const Value whole = size / length;
  const Value blocks = reshape(slice(x, axis, 0, whole * length),
                               {count(x, 0, axis), whole, length * count(x, axis + 1, x.rank())});
  const Value elements = concatenate({Sequence::of(swap_axes(blocks, 0, 1)).elements,
                                      Sequence::of(slice(x, axis, whole * length)).elements},
                                     0);
  const Value lengths = minimum(size - iota(settle((size + length - 1) / length)) * length, length);
  const Value shapes =
      where(equal(iota(call.constant(x.rank())), axis), unsqueeze(lengths, 1), shape_list(x));
  return Values{elements,
                keeps_axis
                    ? shapes
                    : concatenate({slice(shapes, 1, 0, axis), slice(shapes, 1, axis + 1)}, 1)};
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", join_sequence},
      {"OptionalGetElement",
       [](Call& call) {
         return check(call.exact_input(0), call.input(1), "the optional is empty");
       }},
      {"SequenceAt", tensor_at},
      {"SequenceConstruct", construct_sequence},
      {"SequenceEmpty", empty_sequence},
      {"SequenceErase", erase_tensor},
      {"SequenceInsert", insert_tensor},
      {"SequenceLength", [](Call& call) { return size_of(call.input(1), 0); }},
      {"SplitToSequence", split_to_sequence},
  };
}

}  // namespace weft::internal
