// Reductions, running totals and ranking.
#include "weft/serialization/onnx/export/translator.h"

namespace weft::internal::exporting {
namespace {

/// `wider` gives the type to compute in.
Rule reduction(std::string_view type, DType (*wider)(DType)) {
  return [=](const Call& call) {
    Integers axes = call.attributes.integers("axes");
    for (int64_t& axis : axes) axis = normalize_axis(axis, call.type().rank());
    const Wire x = call.inputs[0];
    const Wire result = call.out.reduce(type, call.out.cast(x, wider(x.dtype)), axes);
    return Wires{call.out.cast(result, x.dtype)};
  };
}

Rule cumulative(std::string_view type) {
  return [type](const Call& call) {
    Writer& out = call.out;
    const Wire x = call.inputs[0];
    const Wire axis = out.number(call.axis(), DType::I64);
    return Wires{out.cast(out.node(type, {out.cast(x, carrier(x.dtype)), axis}), x.dtype)};
  };
}

Wires write_top_indices(const Call& call) {
  Writer& out = call.out;
  Wire x = call.inputs[0];
  // Adding 2^63 keeps the order of unsigned numbers in signed ones.
  if (x.dtype == DType::U64)
    x = out.node("Add", {out.cast(x, DType::I64), out.number(-0x1p63, DType::I64)});
  const Attributes attributes = {{"axis", call.axis()},
                                 {"largest", int64_t{is_set(call.attributes, "largest")}}};
  return {out.nodes("TopK", {x, out.unsqueeze(call.inputs[1], {0})}, attributes,
                    {x.dtype, DType::I64})[1]};
}

}  // namespace

Rules reduction_rules() {
  return {
      {"sum", reduction("ReduceSum", carrier)},      {"product", reduction("ReduceProd", carrier)},
      {"mean", reduction("ReduceMean", widened)},    {"max", reduction("ReduceMax", widened)},
      {"min", reduction("ReduceMin", widened)},      {"cumulative_sum", cumulative("CumSum")},
      {"cumulative_product", cumulative("CumProd")}, {"top_indices", write_top_indices},
  };
}

}  // namespace weft::internal::exporting
