#include "weft/serialization/onnx/export/translator.h"

#include "weft/serialization/onnx/export/definitions.h"

namespace weft::internal::exporting {

namespace {

Wires refuse_op(const Call& call) {
  const std::string_view op = call.node.op->name;
  throw Unsupported("the op '", op == "custom" ? call.attributes.text("op") : op,
                    "' is not in ONNX");
}

}  // namespace

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto family : {element_wise_rules, shape_rules, indexing_rules, reduction_rules,
                              matmul_rules, normalization_rules, window_rules, recurrence_rules,
                              control_rules, selection_rules, quantization_rules}) {
      all.merge(family());
    }
    for (const char* op : {"ctc", "custom", "gradient"}) all.emplace(op, refuse_op);
    return all;
  }();
  return rules;
}

Wire Translator::wire(Value value) const {
  if (const auto found = wires_.find(value.id()); found != wires_.end()) return found->second;
  return out_.constant(*constant_of(value));
}

void Translator::translate(size_t first) {
  // A decomposition appends nodes, and translates them itself.
  for (size_t i = first, end = builder_.function().nodes.size(); i < end; ++i) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): appending moves the nodes.
    const Node node = builder_.function().nodes[i];
    for (const ValueId result : node.results) producers_.emplace(result, i);
    const Wires results = results_of(node);
    for (size_t j = 0; j < results.size(); ++j) wires_.emplace(node.results[j], results[j]);
  }
}

Wires Translator::results_of(const Node& node) {
  Call call{*this, out_, node, node.attributes, builder_.values(node.inputs)};
  for (const Value input : call.values) call.inputs.push_back(wire(input));
  std::vector<DType> dtypes;
  for (const Value result : builder_.values(node.results)) {
    call.results.push_back(result.type());
    dtypes.push_back(result.dtype());
  }
  try {
    if (out_.opset() < kOldestOpsetForOps)
      throw Unsupported("it needs opset ", kOldestOpsetForOps, " or a later one");
    const auto rule = all_rules().find(node.op->name);
    if (node.op->is_guard) return {};
    if (rule == all_rules().end()) return refuse_op(call);
    if (node.results.size() == 1) {
      if (const auto idiom = write_idiom(*this, builder_.value(node.results[0]))) return {*idiom};
    }
    return rule->second(call);
  } catch (const Unsupported& error) {
    return out_.refusal(error.what(), call.inputs, dtypes);
  }
}

std::optional<Node> Translator::producer(Value value, std::string_view op) const {
  const auto found = producers_.find(value.id());
  if (found == producers_.end()) return std::nullopt;
  const Node& node = builder_.function().nodes[found->second];
  return node.op->name == op ? std::optional(node) : std::nullopt;
}

Wires by_decomposition(const Call& call) {
  const size_t first = call.values[0].builder().function().nodes.size();
  const Values results = call.node.op->decompose(call.values, call.attributes);
  call.translator.translate(first);
  Wires wires;
  for (const Value result : results) wires.push_back(call.translator.wire(result));
  return wires;
}

}  // namespace weft::internal::exporting
