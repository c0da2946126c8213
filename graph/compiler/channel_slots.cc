#include "weft/graph/compiler/channel_slots.h"

#include <ranges>

#include "weft/ops/ir/shape_rules.h"

namespace weft::internal {
namespace {

using ChannelSlots = std::unordered_map<ValueId, ChannelSlot>;

int64_t channels_of(const Function& function, ValueId image) {
  return function.type(image)[1].number();
}

bool lie_side_by_side(const Function& function, const std::vector<ValueId>& parts,
                      const ChannelSlots& slots) {
  if (!slots.contains(parts[0])) return false;
  ChannelSlot next = slots.at(parts[0]);
  for (const ValueId part : parts) {
    const auto slot = slots.find(part);
    if (slot == slots.end() || slot->second.whole != next.whole || slot->second.first != next.first)
      return false;
    next.first += channels_of(function, part);
  }
  return true;
}

}  // namespace

bool joins_channels(const Function& function, const Node& node) {
  if (node.op->name != "concatenate") return false;
  const TensorType& type = function.type(node.results[0]);
  return type.dtype == DType::F32 && type.rank() >= 3 && type.shape().num_elements() > 0 &&
         axis_attribute(node.attributes, type.rank()) == 1;
}

ChannelSlots find_channel_slots(const Function& function) {
  ChannelSlots slots;
  for (const Node& node : function.nodes | std::views::reverse) {
    if (!joins_channels(function, node)) continue;
    const ValueId result = node.results[0];
    const ChannelSlot own = lie_side_by_side(function, node.inputs, slots)
                                ? slots.at(node.inputs[0])
                                : ChannelSlot{result};
    ChannelSlot next = slots.emplace(result, own).first->second;
    for (const ValueId part : node.inputs) {
      slots.emplace(part, next);
      next.first += channels_of(function, part);
    }
  }
  return slots;
}

}  // namespace weft::internal
