// Convolutions and matrix products on bfloat16 operands.
#pragma once

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// The op that does the work of `op` on a bf16 first input, with f32 sums and an f32 result. Its
/// second input is bf16 too, unless it is a weight. Null if there is none. Groups are not
/// supported.
const Op* find_bf16_twin(const Op& op);

/// Whether the second input is one that the twin takes as f32, and has rounded as it is packed.
bool has_weight(const Op& op, const TensorType& second);

}  // namespace weft::internal
