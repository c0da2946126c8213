// Finds the ops that would stop training, before any size is known.
#include <algorithm>
#include <ranges>

#include "weft/core/text/wording.h"
#include "weft/graph/compiler/passes.h"
#include "weft/ops/ir/differentiate.h"

namespace weft::internal {
namespace {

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

}  // namespace weft::internal
