#include "weft/serialization/onnx/export/writer.h"

#include <algorithm>

#include "weft/core/error.h"
#include "weft/serialization/io/output.h"
#include "weft/serialization/onnx/import/element_type.h"

namespace weft::internal::exporting {

using Kind = StoredTensor::Kind;
using Source = WireName::Source;

void Writer::enter(std::string vertex, std::string origin) {
  vertex_ = std::move(vertex);
  origin_ = std::move(origin);
}

Wire Writer::wire(DType dtype, WireName name) {
  if (name.source == Source::MadeUp) name.text = join_text(vertex_, '/', name.text);
  draft_.names.push_back(std::move(name));
  return {static_cast<int32_t>(draft_.names.size() - 1), dtype};
}

Wire Writer::named(Wire source, const std::string& name) {
  if (draft_.names[source.id].source == Source::MadeUp && !tensors_by_wire_.contains(source.id)) {
    draft_.names[source.id] = {name, Source::Vertex};
    return source;
  }
  const Wire copy = wire(source.dtype, {name, Source::Vertex});
  append({"Identity", {source}, {}, {copy}, join_text(vertex_, "/Identity")});
  return copy;
}

Wire Writer::stored(const Tensor& tensor, DType dtype, const std::string& name, Kind kind) {
  std::string key = join_text(kind == Kind::Weight, dtype, tensor.shape(), name);
  const Tensor dense = name.empty() ? tensor.contiguous() : tensor;
  if (name.empty()) key += join_text(' ', std::hash<std::string_view>()(bytes_of(dense)));
  for (auto [at, end] = tensors_by_key_.equal_range(key); at != end; ++at) {
    const StoredTensor& known = draft_.tensors[at->second];
    if (kind == Kind::Weight || identical(known.tensor, dense)) return known.wire;
  }
  const Wire added =
      wire(dtype, name.empty()
                      ? WireName{"constant"}
                      : WireName{name, kind == Kind::Weight ? Source::Weight : Source::Constant});
  tensors_by_key_.emplace(std::move(key), draft_.tensors.size());
  tensors_by_wire_.emplace(added.id, draft_.tensors.size());
  draft_.tensors.push_back({added, dense, kind});
  return added;
}

void Writer::append(DraftNode node) {
  node.origin = origin_;
  draft_.graph.nodes.push_back(std::move(node));
}

Wires Writer::nodes(std::string_view type, Wires inputs, Attributes attributes,
                    const std::vector<DType>& outputs, DraftBodies bodies) {
  while (!inputs.empty() && !inputs.back().exists()) inputs.pop_back();
  std::string key = join_text(type, outputs);
  for (const Wire input : inputs) key += join_text(' ', input.id);
  for (auto [at, end] = written_.equal_range(key); at != end && bodies.empty(); ++at) {
    if (at->second.first == attributes) return at->second.second;
  }
  Wires results;
  results.reserve(outputs.size());
  for (const DType dtype : outputs) results.push_back(wire(dtype, {std::string(type)}));
  written_.emplace(std::move(key), std::pair(attributes, results));
  append({.type = std::string(type),
          .inputs = std::move(inputs),
          .attributes = std::move(attributes),
          .outputs = results,
          .name = join_text(vertex_, '/', type),
          .bodies = std::move(bodies)});
  return results;
}

Wires Writer::refusal(std::string reason, const Wires& inputs, const std::vector<DType>& outputs) {
  Wires results;
  results.reserve(outputs.size());
  for (const DType dtype : outputs) results.push_back(wire(dtype, {}));
  append({.inputs = inputs, .outputs = results, .refusal = std::move(reason)});
  return results;
}

std::shared_ptr<DraftGraph> Writer::subgraph(const std::function<void(DraftGraph&)>& fill) {
  auto inner = std::make_shared<DraftGraph>();
  std::vector<DraftNode> outer = std::exchange(draft_.graph.nodes, {});
  auto visible = std::exchange(written_, {});
  fill(*inner);
  inner->nodes = std::exchange(draft_.graph.nodes, std::move(outer));
  written_ = std::move(visible);
  return inner;
}

Draft Writer::finish(std::vector<DraftGraph::End> inputs, std::vector<DraftGraph::End> outputs) {
  draft_.graph.inputs = std::move(inputs);
  draft_.graph.outputs = std::move(outputs);
  finalize(draft_);
  return std::move(draft_);
}

Wire Writer::node(std::string_view type, const Wires& inputs, Attributes attributes,
                  std::optional<DType> output) {
  return nodes(type, inputs, std::move(attributes), {output.value_or(inputs[0].dtype)})[0];
}

Wire Writer::constant(const Tensor& tensor) {
  return stored(tensor, tensor.dtype(), "",
                is_floating(tensor.dtype()) ? Kind::Literal : Kind::Fixed);
}

Wire Writer::nibbles(const Tensor& tensor) {
  const Wire added = wire(tensor.dtype(), {"constant"});
  draft_.tensors.push_back({added, tensor, Kind::Fixed, true});
  return added;
}

Wire Writer::integers(const Integers& values) {
  return constant(Tensor::of({std::ssize(values)}, values));
}

const Tensor* Writer::nameless_constant(Wire wire) const {
  const auto found = tensors_by_wire_.find(wire.id);
  if (found == tensors_by_wire_.end() || draft_.names[wire.id].source != Source::MadeUp)
    return nullptr;
  return &draft_.tensors[found->second].tensor;
}

Wire Writer::cast(Wire x, DType dtype) {
  if (x.dtype == dtype) return x;
  if (const Tensor* known = nameless_constant(x)) return constant(known->cast(dtype));
  return node("Cast", {x}, {{"to", dtype_to_onnx(dtype)}}, dtype);
}

Wire Writer::where(Wire condition, Wire chosen, Wire otherwise) {
  const DType wide = carrier(chosen.dtype);
  return cast(node("Where", {condition, cast(chosen, wide), cast(otherwise, wide)}, {}, wide),
              chosen.dtype);
}

Wire Writer::transpose(Wire x, const Integers& order) {
  return std::ranges::is_sorted(order) ? x : node("Transpose", {x}, {{"perm", order}});
}

Wire Writer::with_axes(std::string_view type, Wire x, const Integers& axes, int since) {
  if (axes.empty()) return x;
  return opset() >= since ? node(type, {x, integers(axes)}) : node(type, {x}, {{"axes", axes}});
}

Wire Writer::unsqueeze(Wire x, const Integers& axes) { return with_axes("Unsqueeze", x, axes, 13); }

Wire Writer::squeeze(Wire x, const Integers& axes) { return with_axes("Squeeze", x, axes, 13); }

Wire Writer::reduce(std::string_view type, Wire x, const Integers& axes) {
  return with_axes(type, x, axes, type == "ReduceSum" ? 13 : 18);
}

Wire Writer::slice(Wire x, int64_t axis, int64_t begin, int64_t end) {
  return node("Slice", {x, integers({begin}), integers({end}), integers({axis})});
}

Wire Writer::concatenate(const Wires& parts, int64_t axis) {
  Integers joined;
  for (const Wire part : parts) {
    const Tensor* known = nameless_constant(part);
    if (known == nullptr || known->dtype() != DType::I64 || known->rank() != 1)
      return parts.size() == 1 ? part : node("Concat", parts, {{"axis", axis}});
    std::ranges::copy(known->values<int64_t>(), std::back_inserter(joined));
  }
  return integers(joined);
}

DType widened(DType dtype) {
  if (dtype == DType::U32) return DType::I64;
  if (element_bytes(dtype) > 2) return dtype;
  return is_floating(dtype) ? DType::F32 : DType::I32;
}

}  // namespace weft::internal::exporting
