#include "weft/serialization/onnx/import/source.h"

#include <algorithm>
#include <queue>

namespace weft::internal {

SourceNode identity(const std::string& from, const std::string& to, int opset) {
  return {{.type = "Identity",
           .opset = opset,
           .inputs = {{Operand::Kind::Data, from}},
           .outputs = {to}}};
}

void sort_nodes(std::vector<SourceNode>& nodes) {
  std::multimap<std::string_view, size_t> makers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].operation.outputs) {
      if (!output.empty()) makers.emplace(output, i);
    }
  }
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> waiting(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto read = [&](const std::string& name) {
      for (auto [maker, end] = makers.equal_range(name); maker != end; ++maker, ++waiting[i]) {
        readers[maker->second].push_back(i);
      }
    };
    for (const Operand& input : nodes[i].operation.inputs) read(input.name);
    if (waiting[i] == 0) ready.push(i);
  }

  std::vector<SourceNode> sorted;
  sorted.reserve(nodes.size());
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  if (const auto stuck = std::ranges::find_if(waiting, std::identity{}); stuck != waiting.end()) {
    throw FormatError("the graph has a cycle, at or before ",
                      describe(nodes[stuck - waiting.begin()].operation));
  }
  nodes = std::move(sorted);
}

std::string describe(const Operation& operation) {
  const bool has_name = !operation.name.empty() || operation.outputs.empty();
  return join_text(has_name ? "node '" : "the node of '",
                   has_name ? operation.name : operation.outputs[0], "' (", operation.type, ')');
}

}  // namespace weft::internal
