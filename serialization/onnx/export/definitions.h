// What ONNX's definitions of its operators allow at each opset.
#pragma once

#include <optional>
#include <string>

#include "weft/serialization/onnx/export/draft.h"

namespace weft::internal::exporting {

/// The opsets that can be written. Below `kOldestOpsetForOps`, only imported nodes can.
inline constexpr int kOldestOpset = 7;
inline constexpr int kOldestOpsetForOps = 11;
int newest_opset();

/// Why the opset does not allow this node, and which later one would. Empty if it does.
std::string objection(const DraftNode& node, int opset);

/// The node that means at opset `to` what this one means at `from`, if it differs by no more than
/// attributes that have their defaults.
std::optional<DraftNode> carried_over(DraftNode node, int from, int to);

}  // namespace weft::internal::exporting
