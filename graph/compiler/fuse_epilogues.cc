// Runs after differentiation, so a value that a gradient reads has two readers and is kept.
#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

class EpilogueFusion {
 public:
  explicit EpilogueFusion(const Function& function)
      : function_(function),
        uses_(count_uses(function)),
        reader_(function.values.size()),
        ready_(function.values.size(), true),
        absorbed_(function.nodes.size()) {
    for (size_t i = 0; i < function.nodes.size(); ++i) {
      for (const ValueId input : function.nodes[i].inputs) reader_[input] = i;
      for (const ValueId result : function.nodes[i].results) ready_[result] = false;
    }
  }

  std::vector<Node> run() {
    std::vector<Node> nodes;
    for (size_t i = 0; i < function_.nodes.size(); ++i) {
      if (absorbed_[i]) continue;
      nodes.push_back(function_.nodes[i].op->takes_epilogue ? fuse(i) : function_.nodes[i]);
      for (const ValueId result : nodes.back().results) ready_[result] = true;
    }
    return nodes;
  }

 private:
  /// The fused node takes the anchor's place, so its other operands must exist by then.
  bool can_follow(const Node& node, ValueId running) const {
    if (!node.op->post_op || function_.type(node.results[0]) != function_.type(running))
      return false;
    if (node.op->post_op == PostOp::Kind::Gate && node.inputs[0] != running) return false;
    return node.inputs.size() == 1 || ready_[node.inputs[node.inputs[0] == running ? 1 : 0]];
  }

  Node fuse(size_t index) {
    const Node& anchor = function_.nodes[index];
    std::vector<size_t> members = {index};
    std::vector<PostOp::Kind> kinds;
    std::vector<ValueId> results = anchor.results;
    while (uses_[results[0]] == 1 && reader_[results[0]]) {
      const size_t next = *reader_[results[0]];
      const Node& follower = function_.nodes[next];
      if (!can_follow(follower, results[0])) break;
      kinds.push_back(*follower.op->post_op);
      if (!anchor.op->takes_epilogue(kinds)) break;
      members.push_back(next);
      absorbed_[next] = true;
      results[0] = follower.results[0];
    }
    return members.size() == 1 ? anchor
                               : outline(function_, "with_epilogue", members, results, false);
  }

  const Function& function_;
  std::vector<int> uses_;
  /// By value: the last node that reads it, and whether the nodes emitted so far have computed it.
  std::vector<std::optional<size_t>> reader_;
  std::vector<bool> ready_;
  std::vector<bool> absorbed_;
};

}  // namespace

Function fuse_epilogues(Function function) {
  function.nodes = EpilogueFusion(function).run();
  return function;
}

}  // namespace weft::internal
