// The pass that keeps large images in the cache.
#pragma once

#include "weft/ops/ir/function.h"

namespace weft::internal {

/// Makes each run of convolutions, poolings and element-wise ops on large images take the batch in
/// slices. For inference, once all sizes are numbers.
Function slice_batches(Function function);

}  // namespace weft::internal
