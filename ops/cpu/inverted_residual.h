// The kernel of the op "inverted_residual".
#pragma once

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

/// A thread takes a few lines at a time through all three layers, so the two wide images between
/// them never leave its cache.
Kernel prepare_inverted_residual(KernelRequest& request);

}  // namespace weft::internal
