// What all element-wise ops share: their shape rule, their choice of layout and their kernel.
#pragma once

#include <functional>
#include <string_view>

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// Completes an op that has a `loop`. Its result has the shape that its inputs broadcast to, and
/// the element type that `result_type` gives.
Op element_wise(Op op, std::function<DType(const Types&, const Attributes&)> result_type);

/// Gives all results the order of axes that the large inputs have, and asks for any large input
/// that differs in that order too.
void arrange_for_loop(KernelRequest& request);

/// Runs `body`, which holds only element-wise ops of one shape and no constants, a tile at a time,
/// so that its intermediate values stay in the first-level cache.
Kernel prepare_tiled_loop(const Function& body, KernelRequest& request);
inline constexpr size_t kMaxLoopNodes = 24;

}  // namespace weft::internal
