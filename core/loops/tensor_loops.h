// Runs BlockFunctions over tensors.
#pragma once

#include <initializer_list>

#include "weft/core/loops/loops.h"
#include "weft/core/tensor.h"

namespace weft::internal {

/// Whether the stretches of memory that the two span have a byte in common.
bool may_overlap(const Tensor& left, const Tensor& right);

/// Fills `destination` by running `function` over `sources`, which are broadcast to its shape and
/// may overlap it. Throws InvalidArgument if it is read-only or repeats its elements.
void run_loop(BlockFunction function, Tensor& destination,
              std::initializer_list<const Tensor*> sources);

}  // namespace weft::internal
