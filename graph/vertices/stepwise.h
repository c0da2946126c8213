// Whether ops that do not say how they treat time are sure to treat each step alone.
#pragma once

#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

/// Of the nodes that the inputs' builder has from the position `first_node` on.
bool works_step_by_step(const Values& inputs, size_t first_node);

}  // namespace weft::internal
