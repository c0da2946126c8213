// Reverse-mode differentiation. The rules belong to the ops; this sums the gradients of a value
// that is read more than once, undoes broadcasting, and skips what no source feeds.
#include <algorithm>
#include <ranges>

#include "weft/core/text/wording.h"
#include "weft/graph/compiler/passes.h"
#include "weft/ops/math.h"
#include "weft/ops/structure.h"

namespace weft::internal {
namespace {

/// Sums `gradient` over the axes that `input` was broadcast along.
Value reduce_to(Value gradient, Value input) {
  if (gradient.type().sizes == input.type().sizes) return gradient;
  gradient = broadcast_to(gradient, sizes_of(input));
  std::vector<int64_t> axes;
  for (int axis = 0, added = gradient.rank() - input.rank(); axis < gradient.rank(); ++axis) {
    const int64_t size = axis < added ? 1 : input.fixed_size(axis - added);
    if (gradient.fixed_size(axis) != size) axes.push_back(axis);
  }
  return reshape(axes.empty() ? gradient : sum(gradient, axes, true), sizes_of(input));
}

/// Which floating-point values depend on a source.
std::vector<bool> find_dependents(const Function& function, const std::vector<ValueId>& sources) {
  std::vector<bool> depends(function.values.size());
  for (const ValueId source : sources) depends[source] = true;
  for (const Node& node : function.nodes) {
    if (std::ranges::none_of(node.inputs, [&](ValueId input) { return depends[input]; })) continue;
    for (const ValueId result : node.results)
      depends[result] = is_floating(function.type(result).dtype);
  }
  return depends;
}

std::vector<ValueId> ids_of(std::span<const Value> values) {
  std::vector<ValueId> ids;
  std::ranges::transform(values, std::back_inserter(ids), &Value::id);
  return ids;
}

/// Which values lie between the sources and the results. The ops among them that have no gradient
/// are added to `problems`, the last first; those inside bodies under `origin`.
std::vector<bool> trace_gradients(const Function& function, const std::vector<ValueId>& sources,
                                  const std::vector<ValueId>& results, std::string_view origin,
                                  std::vector<std::string>& problems) {
  const std::vector<bool> depends = find_dependents(function, sources);
  std::vector<bool> needed(depends.size());
  for (const ValueId result : results) needed[result] = depends[result];
  for (const Node& node : function.nodes | std::views::reverse) {
    if (std::ranges::none_of(node.results, [&](ValueId result) { return needed[result]; }))
      continue;
    for (const ValueId input : node.inputs) needed[input] = depends[input];
    const std::string_view place = origin.empty() ? node.origin.text() : origin;
    const bool is_branch = node.op->name == "if";
    if (!node.op->gradient && !node.op->decompose && !is_branch) {
      problems.push_back(join_text(place, ": ", node.op->name));
      continue;
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (!std::holds_alternative<FunctionPointer>(attribute)) continue;
      const Function& body = body_of(node.attributes, name);
      std::vector<ValueId> ports;
      std::vector<ValueId> ends;
      for (size_t i = 0; i < body.inputs.size(); ++i) {
        const ValueId port = body.inputs[i].value;
        if (is_branch ? depends[node.inputs[1 + i]] : is_floating(body.type(port).dtype))
          ports.push_back(port);
      }
      for (size_t i = 0; i < body.outputs.size(); ++i) {
        if (!is_branch || needed[node.results[i]]) ends.push_back(body.outputs[i].value);
      }
      trace_gradients(body, ports, ends, place, problems);
    }
  }
  return needed;
}

}  // namespace

std::vector<bool> require_gradients(std::span<const Value> results,
                                    std::span<const Value> sources) {
  std::vector<std::string> problems;
  const std::vector<bool> needed = trace_gradients(results[0].builder().function(), ids_of(sources),
                                                   ids_of(results), "", problems);
  if (problems.empty()) {
    std::vector<bool> reached;
    reached.reserve(sources.size());
    for (const Value source : sources) reached.push_back(needed[source.id()]);
    return reached;
  }
  std::ranges::reverse(problems);
  throw Unsupported("training needs gradients that weft lacks; freeze what comes before them:",
                    text::indented_list(problems));
}

Gradients differentiate(Value loss, std::span<const Value> sources) {
  FunctionBuilder& builder = loss.builder();
  const std::vector<bool> depends = find_dependents(builder.function(), ids_of(sources));
  Gradients totals(depends.size());
  if (depends[loss.id()]) totals[loss.id()] = scalar_like(loss, 1);

  for (size_t index = builder.function().nodes.size(); index-- > 0;) {
    const Node node = builder.function().nodes[index];  // A copy, since the rules append nodes.
    Backward backward{node.attributes, builder.values(node.inputs), builder.values(node.results)};
    for (const ValueId result : node.results) backward.gradients.push_back(totals[result]);
    if (std::ranges::none_of(backward.gradients, &std::optional<Value>::has_value)) continue;
    if (!node.op->gradient) throw Unsupported(node.origin, ": ", node.op->name, " has no gradient");

    builder.set_origin(node.origin);
    const Gradients gradients = node.op->gradient(backward);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i] || !depends[node.inputs[i]]) continue;
      const Value part = reduce_to(*gradients[i], backward.inputs[i]);
      std::optional<Value>& total = totals[node.inputs[i]];
      total = total ? *total + part : part;
    }
  }

  Gradients gradients;
  for (const Value source : sources) gradients.push_back(totals[source.id()]);
  return gradients;
}

}  // namespace weft::internal
