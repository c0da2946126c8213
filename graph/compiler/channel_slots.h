// Where the parts of a concatenation of channels could be written, so that it copies nothing.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "weft/ops/ir/function.h"

namespace weft::internal {

/// The channels of the image `whole` from `first` on.
struct ChannelSlot {
  ValueId whole = 0;
  int64_t first = 0;
};

/// For the results and the parts of such concatenations. A concatenation that is part of a later
/// one, or that joins a run of its parts, shares that one's image.
std::unordered_map<ValueId, ChannelSlot> find_channel_slots(const Function& function);

bool joins_channels(const Function& function, const Node& node);

}  // namespace weft::internal
