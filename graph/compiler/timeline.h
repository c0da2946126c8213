// Timeline: when each node of a function can run, if some sizes and branches follow from data.
#pragma once

#include <string>
#include <vector>

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// The nodes of an even level form one plan. Those of an odd one are run by the Program.
class Timeline {
 public:
  /// The plans depend on the elements of the `deciding` inputs.
  Timeline(const Function& function, const std::vector<std::string>& deciding);

  /// Whether one plan can do all.
  bool is_one_stage() const { return last_level_ == 0; }
  int last_level() const { return last_level_; }
  int level_of_node(size_t node) const { return node_levels_[node]; }
  /// Whether the node cannot be compiled until an earlier plan has run.
  bool waits(size_t node) const { return waits_[node]; }
  /// Whether a stage of that level has the value's elements when it is bound.
  bool is_known(ValueId value, int level) const;

 private:
  Timeline(const Function& function, const std::vector<bool>& known_inputs);
  void add(const Node& node, int level_of_weights);
  /// Whether binding replaces an "if" by a branch that waits for nothing.
  bool is_inlined(const Node& node, int level) const;

  const Function& function_;
  int last_level_ = 0;
  // By node.
  std::vector<int> node_levels_;
  std::vector<bool> waits_;
  // By value.
  std::vector<int> levels_;
  std::vector<bool> known_;
};

}  // namespace weft::internal
