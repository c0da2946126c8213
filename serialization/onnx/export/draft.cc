#include "weft/serialization/onnx/export/draft.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "weft/core/error.h"
#include "weft/core/text/wording.h"
#include "weft/serialization/onnx/export/definitions.h"

namespace weft::internal::exporting {
namespace {

/// Marks in `kept` each wire that is still named anywhere afterwards.
void prune(DraftGraph& graph, std::vector<bool>& kept) {
  const auto keep = [&](Wire wire) {
    if (wire.exists()) kept[wire.id] = true;
  };
  for (const DraftGraph::End& input : graph.inputs) keep(input.wire);
  for (const DraftGraph::End& output : graph.outputs) keep(output.wire);
  std::vector<DraftNode> needed;
  for (DraftNode& node : graph.nodes | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, [&](Wire out) { return out.exists() && kept[out.id]; }))
      continue;
    std::ranges::for_each(node.inputs, keep);
    std::ranges::for_each(node.outputs, keep);
    for (const auto& [name, body] : node.bodies) prune(*body, kept);
    needed.push_back(std::move(node));
  }
  std::ranges::reverse(needed);
  graph.nodes = std::move(needed);
}

void for_each_node(DraftGraph& graph, const auto& visit) {
  for (DraftNode& node : graph.nodes) {
    visit(node);
    for (const auto& [name, body] : node.bodies) for_each_node(*body, visit);
  }
}

void refuse_objections(Draft& draft) {
  std::vector<std::string> problems;
  for_each_node(draft.graph, [&](const DraftNode& node) {
    const std::string reason = node.refusal.empty() ? objection(node, draft.opset) : node.refusal;
    if (reason.empty()) return;
    problems.push_back(join_text(node.origin, ": ", reason));
  });
  if (!problems.empty())
    throw Unsupported("ONNX opset ", draft.opset,
                      " cannot express:", text::indented_list(problems));
}

/// The first to want a name keeps it. The others get a number, which takes no name that is wanted.
void make_distinct(const std::vector<std::string*>& names) {
  std::unordered_map<std::string, int> copies;
  std::vector<std::string*> repeated;
  for (std::string* name : names) {
    if (!copies.emplace(*name, 0).second) repeated.push_back(name);
  }
  for (std::string* name : repeated) {
    const std::string stem = *name;
    while (!copies.emplace(*name, 0).second) *name = join_text(stem, '_', ++copies[stem]);
  }
}

}  // namespace

void finalize(Draft& draft) {
  std::vector<bool> kept(draft.names.size());
  prune(draft.graph, kept);
  std::erase_if(draft.tensors, [&](const StoredTensor& stored) { return !kept[stored.wire.id]; });
  refuse_objections(draft);

  std::vector<std::string*> names;
  using enum WireName::Source;
  for (const WireName::Source source : {Vertex, Weight, Constant, MadeUp}) {
    for (size_t id = 0; id < kept.size(); ++id) {
      if (kept[id] && draft.names[id].source == source) names.push_back(&draft.names[id].text);
    }
  }
  make_distinct(names);

  names.clear();
  for_each_node(draft.graph, [&](DraftNode& node) {
    if (!node.name.empty()) names.push_back(&node.name);
  });
  make_distinct(names);
}

}  // namespace weft::internal::exporting
