// Ops that read sizes, or show the same elements under other axes.
#include <algorithm>

#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

/// For each entry of a list of sizes, the axis of `x` that it was read from, or -1.
Integers source_axes(const Translator& translator, Value list, Value x) {
  FunctionBuilder& builder = list.builder();
  if (const auto size = translator.producer(list, "size"); size && size->inputs[0] == x.id())
    return {axis_attribute(size->attributes, x.rank())};
  if (const auto reshape = translator.producer(list, "reshape");
      reshape && builder.value(reshape->inputs[0]).rank() == 0) {
    return source_axes(translator, builder.value(reshape->inputs[0]), x);
  }
  Integers axes;
  if (const auto joined = translator.producer(list, "concatenate")) {
    for (const Value part : builder.values(joined->inputs))
      std::ranges::copy(source_axes(translator, part, x), std::back_inserter(axes));
  }
  axes.resize(unpack_sizes(list.type()).size(), -1);
  return axes;
}

/// A reshape, and the plainer things that it may amount to.
class Reshaping {
 public:
  explicit Reshaping(const Call& call)
      : from_(call.type().sizes),
        to_(unpack_sizes(call.type(1))),
        sources_(source_axes(call.translator, call.values[1], call.values[0])) {}

  /// Whether the result's axis `to` is known to have the size of the input's axis `from`.
  bool keeps(size_t to, size_t from) const {
    return to < to_.size() && from < from_.size() &&
           (sources_[to] == static_cast<int64_t>(from) ||
            (to_[to] == from_[from] && to_[to] != Size()));
  }

  /// The axes of size 1 that it inserts, if that is all it does.
  std::optional<Integers> inserted() const {
    Integers axes;
    for (size_t to = 0; to < to_.size(); ++to) {
      if (keeps(to, to - axes.size())) continue;
      if (to_[to] != 1) return std::nullopt;
      axes.push_back(to);
    }
    return to_.size() - axes.size() == from_.size() ? std::optional(axes) : std::nullopt;
  }

  /// The axes that it removes, if that is all it does.
  std::optional<Integers> removed() const {
    Integers axes;
    for (size_t from = 0; from < from_.size(); ++from) {
      if (keeps(from - axes.size(), from)) continue;
      if (from_[from].is_number() && from_[from] != 1) return std::nullopt;
      axes.push_back(from);
    }
    return from_.size() - axes.size() == to_.size() ? std::optional(axes) : std::nullopt;
  }

  /// The sizes as numbers, in which 0 copies the input's.
  std::optional<Integers> literal() const {
    Integers sizes;
    for (size_t axis = 0; axis < to_.size(); ++axis) {
      const bool is_number = to_[axis].is_number() && to_[axis] != 0;
      if (!is_number && !keeps(axis, axis)) return std::nullopt;
      sizes.push_back(is_number ? to_[axis].number() : 0);
    }
    return sizes;
  }

 private:
  const Sizes& from_;
  const Sizes& to_;
  Integers sources_;
};

Wire write_reshape(const Call& call) {
  Writer& out = call.out;
  const Wire x = call.inputs[0];
  if (is_set(call.attributes, "zero_copies")) return out.node("Reshape", call.inputs);
  const Reshaping reshaping(call);
  if (const auto axes = reshaping.inserted()) return out.unsqueeze(x, *axes);
  if (const auto axes = reshaping.removed()) return out.squeeze(x, *axes);
  if (call.results[0].rank() == 2 && reshaping.keeps(0, 0)) return out.node("Flatten", {x});
  if (const auto sizes = reshaping.literal()) return out.node("Reshape", {x, out.integers(*sizes)});
  if (out.opset() >= 14) return out.node("Reshape", call.inputs, {{"allowzero", 1}});
  // Here a 0 would copy the input's size, so a result that is known to be empty is made afresh.
  const Sizes& sizes = unpack_sizes(call.type(1));
  const auto has = [](const Sizes& list, int size) {
    return std::ranges::count(list, Size(size)) > 0;
  };
  if (has(sizes, 0) || (has(call.type().sizes, 0) && !has(sizes, -1)))
    return out.node("Expand", {out.number(0, x.dtype), call.inputs[1]});
  return out.node("Reshape", call.inputs);
}

Wires write_size(const Call& call) {
  Writer& out = call.out;
  return {out.node("Gather", {out.shape(call.inputs[0]), out.number(call.axis(), DType::I64)})};
}

Wires write_iota(const Call& call) {
  Writer& out = call.out;
  return {
      out.node("Range", {out.number(0, DType::I64), call.inputs[0], out.number(1, DType::I64)})};
}

Wires write_transpose(const Call& call) {
  Integers order = call.attributes.integers("order");
  for (int64_t& axis : order) axis = normalize_axis(axis, call.type().rank());
  return {call.out.transpose(call.inputs[0], order)};
}

Wires write_broadcast(const Call& call) {
  if (call.results[0].is_concrete() && call.results[0].sizes == call.type().sizes)
    return {call.inputs[0]};
  return {call.out.node("Expand", call.inputs)};
}

/// ONNX has neither assertions nor gradients.
Wires pass_on(const Call& call) { return {call.inputs[0]}; }

}  // namespace

Rules shape_rules() {
  return {
      {"size", write_size},
      {"iota", write_iota},
      {"reshape", [](const Call& call) { return Wires{write_reshape(call)}; }},
      {"transpose", write_transpose},
      {"broadcast", write_broadcast},
      {"stop_gradient", pass_on},
      {"expect_sizes", pass_on},
      {"settle", pass_on},
      {"check", pass_on},
      {"prefer", pass_on},
  };
}

}  // namespace weft::internal::exporting
