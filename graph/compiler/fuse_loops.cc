// A loop takes the place of its last node. It may grow until a node outside it reads one of its
// values, since after that it could not move down.
#include <algorithm>
#include <deque>
#include <set>

#include "weft/graph/compiler/passes.h"
#include "weft/graph/compiler/patterns.h"
#include "weft/ops/families/element_wise.h"
#include "weft/ops/select.h"

namespace weft::internal {
namespace {

bool suits_primitive(const Function& function, const Node& node) {
  const std::string_view op = node.op->name;
  // An updater's arithmetic is no vertex's, and would take ten passes over each weight.
  return (op == "add" || op == "subtract" || op == "multiply") &&
         node.origin.text().starts_with("vertex") &&
         function.type(node.inputs[0]) == function.type(node.inputs[1]) &&
         function.type(node.inputs[0]).rank() > 1;
}

/// For each node that ends a loop, the loop's nodes in order. For the others in a loop, none.
std::vector<std::vector<size_t>> group_nodes(const Function& function, const std::vector<int>& uses,
                                             bool is_own) {
  std::vector<std::vector<size_t>> groups(function.nodes.size());
  std::deque<bool> open(function.nodes.size());
  std::vector<std::optional<size_t>> group_of(function.values.size());

  for (size_t index = 0; index < function.nodes.size(); ++index) {
    const Node& node = function.nodes[index];
    std::vector<size_t>& members = groups[index] = {index};
    // Sizes stay apart, so that binding can work them out.
    open[index] = node.op->loop && !function.type(node.results[0]).contents &&
                  (is_own || !suits_primitive(function, node));
    // Open sizes may turn out to differ. That does no harm to values that never leave the loop.
    const auto can_join = [&](ValueId input) {
      const Sizes& sizes = function.type(input).sizes;
      const Sizes& own = function.type(node.results[0]).sizes;
      const auto stays_inside = [&](size_t member) {
        return uses[function.nodes[member].results[0]] == 1;
      };
      return surely_equal(sizes, own) ||
             (sizes == own && std::ranges::all_of(groups[*group_of[input]], stays_inside));
    };
    for (const ValueId input : node.inputs) {
      if (!group_of[input] || *group_of[input] == index) continue;
      std::vector<size_t>& earlier = groups[*group_of[input]];
      const bool joins = std::exchange(open[*group_of[input]], false) && open[index] &&
                         can_join(input) && members.size() + earlier.size() <= kMaxLoopNodes;
      if (!joins) continue;
      for (const size_t member : std::exchange(earlier, {})) {
        members.push_back(member);
        group_of[function.nodes[member].results[0]] = index;
      }
    }
    std::ranges::sort(members);
    for (const ValueId result : node.results) group_of[result] = index;
  }
  return groups;
}

/// The values of a loop that something outside it reads.
std::vector<ValueId> escaping(const Function& function, const std::vector<size_t>& members,
                              const std::vector<int>& uses) {
  std::multiset<ValueId> read_inside;
  for (const size_t member : members) {
    read_inside.insert(function.nodes[member].inputs.begin(), function.nodes[member].inputs.end());
  }
  std::vector<ValueId> values;
  for (const size_t member : members) {
    const ValueId result = function.nodes[member].results[0];
    if (std::cmp_greater(uses[result], read_inside.count(result))) values.push_back(result);
  }
  return values;
}

}  // namespace

Function fuse_loops(Function function, const CompileOptions& options) {
  const std::vector<int> uses = count_uses(function);
  std::vector<Node> nodes;
  for (const std::vector<size_t>& members :
       group_nodes(function, uses, prefers_own(options.kernels))) {
    if (members.size() == 1) nodes.push_back(function.nodes[members[0]]);
    if (members.size() > 1) {
      nodes.push_back(outline(function, "tiled", members, escaping(function, members, uses), true));
    }
  }
  function.nodes = std::move(nodes);
  return function;
}

}  // namespace weft::internal
