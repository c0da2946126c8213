// Ops that cut tensors apart, put them together, and read or write at given positions.
#include <limits>

#include "weft/serialization/onnx/export/quantization.h"

namespace weft::internal::exporting {
namespace {

Wires write_slice(const Call& call) {
  Writer& out = call.out;
  const auto bound = [&](int64_t i) {
    const Size& known = unpack_sizes(call.type(1))[i];
    return known.is_number() ? out.integers({known.number()})
                             : out.slice(call.inputs[1], 0, i, i + 1);
  };
  const int64_t step = call.attributes.integer("step");
  return {out.node("Slice", {call.inputs[0], bound(0), bound(1), out.integers({call.axis()}),
                             step == 1 ? Wire() : out.integers({step})})};
}

Wires write_flip(const Call& call) {
  Writer& out = call.out;
  const Wire back = out.integers({-1});
  return {
      out.node("Slice", {call.inputs[0], back, out.integers({std::numeric_limits<int64_t>::min()}),
                         out.integers({call.axis()}), back})};
}

Wires write_split(const Call& call) {
  if (call.results.size() == 1) return call.inputs;
  Attributes attributes = {{"axis", call.axis()}};
  if (call.out.opset() >= 18) attributes.set("num_outputs", std::ssize(call.results));
  const DType dtype = call.type().dtype;
  Wires parts = call.out.nodes("Split", {call.out.cast(call.inputs[0], carrier(dtype))}, attributes,
                               std::vector(call.results.size(), carrier(dtype)));
  for (Wire& part : parts) part = call.out.cast(part, dtype);
  return parts;
}

Wires write_pad(const Call& call) {
  Writer& out = call.out;
  const Wires& in = call.inputs;
  const DType wide = carrier(in[0].dtype);
  if (call.type().rank() == 0) return {in[0]};
  const Wire pads = out.concatenate({in[1], in[2]}, 0);
  return {
      out.cast(out.node("Pad", {out.cast(in[0], wide), pads, out.cast(in[3], wide)}), in[0].dtype)};
}

Rule gather(std::string_view type) {
  return [type](const Call& call) {
    return Wires{call.out.node(type, call.inputs, {{"axis", call.axis()}})};
  };
}

Rule scatter(std::string_view reduction) {
  return [reduction](const Call& call) {
    Writer& out = call.out;
    const Wires& in = call.inputs;
    const Wire positions = out.unsqueeze(in[1], {1});
    if (reduction.empty()) return Wires{out.node("ScatterND", {in[0], positions, in[2]})};
    const DType wide = widened(in[0].dtype);
    const Wire result =
        out.node("ScatterND", {out.cast(in[0], wide), positions, out.cast(in[2], wide)},
                 {{"reduction", std::string(reduction)}});
    return Wires{out.cast(result, in[0].dtype)};
  };
}

}  // namespace

Rules indexing_rules() {
  return {
      {"slice", write_slice},
      {"flip", write_flip},
      {"split", write_split},
      {"concatenate",
       [](const Call& call) { return Wires{call.out.concatenate(call.inputs, call.axis())}; }},
      {"pad", write_pad},
      {"take",
       [plain = gather("Gather")](const Call& call) {
         const std::optional<Wire> rows = write_take_first(call);
         return rows ? Wires{*rows} : plain(call);
       }},
      {"take_along", gather("GatherElements")},
      {"scatter_set", scatter("")},
      {"scatter_add", scatter("add")},
      {"scatter_multiply", scatter("mul")},
      {"scatter_min", scatter("min")},
      {"scatter_max", scatter("max")},
  };
}

}  // namespace weft::internal::exporting
