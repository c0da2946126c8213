// Ops that select by data. ONNX's operators give only what is selected, so that is padded again.
#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

Wire length_of(Writer& out, Wire x) { return out.node("Size", {x}, {}, DType::I64); }

/// A vector with zeros after it, up to the length in the list `size`.
Wire padded(Writer& out, Wire vector, Wire size) {
  return out.node(
      "Pad", {vector,
              out.concatenate({out.integers({0}), out.node("Sub", {size, out.shape(vector)})}, 0)});
}

Wires write_true_positions(const Call& call) {
  Writer& out = call.out;
  const Wire positions = out.squeeze(out.node("NonZero", call.inputs, {}, DType::I64), {0});
  return {padded(out, positions, out.shape(call.inputs[0])), length_of(out, positions)};
}

Wires write_distinct_rows(const Call& call) {
  Writer& out = call.out;
  const Wire x = call.inputs[0];
  const Wires found =
      out.nodes("Unique", {x}, {{"axis", 0}, {"sorted", call.attributes.integer("sorted")}},
                {x.dtype, DType::I64, DType::I64, DType::I64});
  const Wire rows = out.shape(found[2]);
  return {padded(out, found[1], rows), padded(out, found[3], rows), found[2],
          length_of(out, found[1])};
}

Wires write_suppress(const Call& call) {
  Writer& out = call.out;
  Wires inputs = call.inputs;
  for (Wire& setting : std::span(inputs).subspan(2)) setting = out.unsqueeze(setting, {0});
  const Wire rows =
      out.node("NonMaxSuppression", inputs,
               {{"center_point_box", call.attributes.integer("centred")}}, DType::I64);
  const Wire sizes = out.shape(inputs[1]);
  const auto column = [&](int64_t i) {
    return out.node("Gather", {rows, out.number(i, DType::I64)}, {{"axis", 1}});
  };
  Wire positions = column(0);
  for (const int64_t axis : {1, 2})
    positions = out.node(
        "Add", {out.node("Mul", {positions, out.slice(sizes, 0, axis, axis + 1)}), column(axis)});
  const Wire all = padded(out, positions, out.unsqueeze(length_of(out, inputs[1]), {0}));
  return {out.node("Reshape", {all, sizes},
                   out.opset() >= 14 ? Attributes{{"allowzero", 1}} : Attributes()),
          length_of(out, positions)};
}

}  // namespace

Rules selection_rules() {
  return {{"true_positions", write_true_positions},
          {"distinct_rows", write_distinct_rows},
          {"suppress", write_suppress},
          {"tree_leaves", by_decomposition}};
}

}  // namespace weft::internal::exporting
