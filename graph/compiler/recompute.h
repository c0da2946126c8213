// The pass that trades a little time in training for memory.
#pragma once

#include "weft/ops/ir/function.h"

namespace weft::internal {

/// Has the backward pass compute the results of norms and activations again, where it keeps their
/// inputs anyway. The values of the backward pass are those from `first_backward` on.
Function recompute(Function function, ValueId first_backward);

}  // namespace weft::internal
