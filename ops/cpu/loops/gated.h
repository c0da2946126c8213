// Loops over f32 for the activations that multiply their input by a gate, each in a single pass.
#pragma once

#include "weft/core/loops/loops.h"
#include "weft/ops/ir/kernel.h"

namespace weft::internal {

struct GatedLoops {
  BlockFunction forward = nullptr;
  /// Sources: the input, and the gradient of the result.
  BlockFunction backward = nullptr;
};

/// For Gelu, GeluTanh and Swish.
GatedLoops gated_loops(PostOp::Kind kind);

}  // namespace weft::internal
