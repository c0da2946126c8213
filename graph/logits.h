// Finds the logits behind an output that holds probabilities.
#pragma once

#include <optional>
#include <string_view>

#include "weft/ops/value.h"

namespace weft::internal {

/// If the op `squash`, "sigmoid" or "softmax", made the elements of `output`, logits for them in
/// the same places. Ops that only move or mask elements may stand between the two.
std::optional<Value> logits_behind(Value output, std::string_view squash);

}  // namespace weft::internal
