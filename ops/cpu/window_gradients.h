// The two gradients of an ungrouped convolution, as products with the rows of its windows. The
// first is also the transposed convolution. Each returns an empty kernel to decline, as it does
// where oneDNN's is as fast.
#pragma once

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

Kernel prepare_scattered_backward_data(KernelRequest& request);
Kernel prepare_gathered_backward_weights(KernelRequest& request);

}  // namespace weft::internal
