#include "weft/graph/compiler/stages.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "weft/graph/compiler/compile.h"
#include "weft/graph/compiler/passes.h"

namespace weft::internal {
namespace {

using Reading = Stage::Reading;

/// The values that binding needs, as sizes or on the way to one.
std::vector<bool> find_needed_early(const Function& function, const Timeline& timeline) {
  std::vector<bool> needed(function.values.size());
  for (size_t value = 0; value < needed.size(); ++value)
    needed[value] = function.values[value].type.contents.has_value();
  for (size_t index = function.nodes.size(); index-- > 0;) {
    const Node& node = function.nodes[index];
    if (node.op->reads_type_only || timeline.waits(index)) continue;
    if (node.op->is_control ||
        std::ranges::any_of(node.results, [&](ValueId result) { return needed[result]; })) {
      for (const ValueId input : node.inputs) needed[input] = true;
    }
  }
  return needed;
}

bool is_heavy(const Node& node) {
  return node.op->takes_epilogue || node.op->is_control || node.op->name == "recurrence";
}

/// Fuses a stage of open sizes once, unless that would forgo passes which need the numbers.
bool fuse_stage(Function& function, const CompileOptions& options) {
  const auto is_open = [&](const Node& node) {
    return node.op->takes_epilogue && !function.type(node.results[0]).is_concrete();
  };
  const auto needs_numbers = [&](const Node& node) {
    return node.op->is_control || node.op->name == "recurrence" ||
           (node.op->name.ends_with("convolution") && function.type(node.results[0]).rank() > 3);
  };
  if (!may_fuse_unbound(options) || std::ranges::none_of(function.nodes, is_open) ||
      std::ranges::any_of(function.nodes, needs_numbers))
    return false;
  function = fuse_loops(fuse_epilogues(fuse_quantization(std::move(function), options)), options);
  return true;
}

/// Cuts a level in which many chains each wait for a size of their own, as a detector's classes do.
/// Each chain can then keep its plan while the sizes of the others change. The nodes that belong to
/// no chain come first, and those that join several come last.
std::vector<std::vector<size_t>> separate_chains(const Function& function, const Timeline& timeline,
                                                 const std::vector<size_t>& nodes) {
  constexpr int64_t kLeastChains = 8;
  const int64_t chains =
      std::ranges::count_if(nodes, [&](size_t node) { return timeline.waits(node); });
  if (chains < kLeastChains ||
      std::ranges::any_of(nodes, [&](size_t node) { return is_heavy(function.nodes[node]); }))
    return {nodes};
  std::vector<std::vector<size_t>> parts(chains + 2);
  std::unordered_map<ValueId, size_t> part_of;
  for (size_t begun = 0; const size_t index : nodes) {
    size_t part = timeline.waits(index) ? ++begun : 0;
    for (const ValueId input : function.nodes[index].inputs) {
      const size_t other = part_of[input];
      if (other != 0 && other != part) part = part == 0 ? other : parts.size() - 1;
    }
    for (const ValueId result : function.nodes[index].results) part_of[result] = part;
    parts[part].push_back(index);
  }
  return parts;
}

class Cutter {
 public:
  Cutter(const Function& function, const Timeline& timeline, const CompileOptions* fusing)
      : function_(function),
        timeline_(timeline),
        fusing_(fusing),
        needed_early_(find_needed_early(function, timeline)),
        makers_(function.values.size()),
        uses_(count_uses(function)) {
    for (const Node& node : function.nodes) {
      for (const ValueId result : node.results) makers_[result] = &node;
    }
  }

  Stages run() {
    for (const Port& input : function_.inputs) slot_of(input.value);
    std::vector<std::vector<size_t>> levels(timeline_.last_level() + 1);
    for (size_t index = 0; index < function_.nodes.size(); ++index) {
      if (!is_borrowed(&function_.nodes[index]))
        levels[timeline_.level_of_node(index)].push_back(index);
    }
    for (int level = 0; level < std::ssize(levels); ++level) {
      if (level % 2 == 1) {
        for (const size_t index : levels[level]) add_control(function_.nodes[index]);
        continue;
      }
      for (const std::vector<size_t>& part : separate_chains(function_, timeline_, levels[level])) {
        if (!part.empty()) add_plan(part, level);
      }
    }
    for (const Port& output : function_.outputs) cut_.outputs.push_back(slot_of(output.value));
    note_spent_slots();
    return std::move(cut_);
  }

 private:
  /// Each stage that reads the result gets it for itself.
  static bool is_borrowed(const Node* node) {
    return node != nullptr && (node->op->name == "deferred" || node->op->name == "handle");
  }

  size_t slot_of(ValueId value) {
    const auto [known, is_new] = slots_.emplace(value, cut_.slots.size());
    if (is_new) cut_.slots.push_back(function_.values[value].constant);
    return known->second;
  }

  void add_control(const Node& node) {
    Stage& stage = cut_.stages.emplace_back(Stage{.control = node});
    for (const ValueId input : node.inputs) stage.inputs.push_back({slot_of(input)});
    for (const ValueId result : node.results) stage.outputs.push_back(slot_of(result));
  }

  ValueId add_value(Stage& stage, ValueId value) {
    stage.function.values.push_back(function_.values[value]);
    return inside_[value] = static_cast<ValueId>(stage.function.values.size() - 1);
  }

  ValueId read(Stage& stage, ValueId value, Reading reading) {
    if (!inside_.contains(value)) {
      const ValueId own = add_value(stage, value);
      const Node* const maker = makers_[value];
      if (is_borrowed(maker) && maker->inputs.empty()) {
        stage.function.nodes.emplace_back(*maker).results = {own};
      } else if (!function_.values[value].constant) {
        positions_[value] = stage.inputs.size();
        stage.function.inputs.push_back({Role::Data, join_text(stage.inputs.size()), own});
        stage.inputs.push_back(is_borrowed(maker)
                                   ? Stage::Input{slot_of(maker->inputs[0]), Reading::Handle}
                                   : Stage::Input{slot_of(value), reading});
      }
    }
    if (const auto position = positions_.find(value); position != positions_.end()) {
      Reading& known = stage.inputs[position->second].reading;
      known = std::max(known, reading);
    }
    return inside_.at(value);
  }

  void add_plan(const std::vector<size_t>& nodes, int level) {
    Stage& stage = cut_.stages.emplace_back();
    inside_.clear();
    positions_.clear();
    for (const size_t index : nodes) {
      for (const ValueId input : function_.nodes[index].inputs) --uses_[input];
    }
    bool has_products = false;
    for (const size_t index : nodes) {
      Node node = function_.nodes[index];
      has_products |= is_heavy(node);
      for (ValueId& input : node.inputs) {
        const bool decides =
            timeline_.waits(index) || (needed_early_[input] && timeline_.is_known(input, level));
        input = read(stage, input,
                     node.op->reads_type_only ? Reading::Shape
                     : decides                ? Reading::Decides
                                              : Reading::Elements);
      }
      for (ValueId& result : node.results) {
        const ValueId whole = std::exchange(result, add_value(stage, result));
        if (uses_[whole] == 0) continue;
        stage.function.outputs.push_back({Role::Data, join_text(stage.outputs.size()), result});
        stage.outputs.push_back(slot_of(whole));
      }
      stage.function.nodes.push_back(std::move(node));
    }
    const auto grows = [](const Node& node) { return node.op->name == "grow"; };
    const bool is_decoder = std::ranges::any_of(function_.nodes, grows);
    stage.optimizes = level == 0 ? !is_decoder : has_products;
    if (stage.optimizes && !is_decoder && fusing_ != nullptr)
      stage.optimizes = !fuse_stage(stage.function, *fusing_);
  }

  void note_spent_slots() {
    std::vector<bool> is_read_later(cut_.slots.size());
    for (const size_t slot : cut_.outputs) is_read_later[slot] = true;
    for (Stage& stage : cut_.stages | std::views::reverse) {
      for (const Stage::Input& input : stage.inputs) {
        if (!is_read_later[input.slot]) stage.spent.push_back(input.slot);
        is_read_later[input.slot] = true;
      }
    }
  }

  const Function& function_;
  const Timeline& timeline_;
  const CompileOptions* fusing_;
  Stages cut_;
  // By value.
  std::vector<bool> needed_early_;
  std::vector<const Node*> makers_;
  /// Those of the stages that are yet to be made, and of the outputs.
  std::vector<int> uses_;
  std::unordered_map<ValueId, size_t> slots_;
  // By value, for the stage that is being made: its number there, and its place among the inputs.
  std::unordered_map<ValueId, ValueId> inside_;
  std::unordered_map<ValueId, size_t> positions_;
};

}  // namespace

Stages cut_into_stages(const Function& function, const Timeline& timeline,
                       const CompileOptions* fusing) {
  return Cutter(function, timeline, fusing).run();
}

}  // namespace weft::internal
