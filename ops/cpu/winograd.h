// Kernels for the 3x3 and 5x5 convolutions of training, by Winograd's algorithm, which oneDNN lacks
// on x86. Each takes the request of the convolution op of that name, and declines, leaving the
// request as it was, where oneDNN's direct kernel is expected to be faster.
#pragma once

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

Kernel prepare_winograd_forward(KernelRequest& request);
Kernel prepare_winograd_backward_data(KernelRequest& request);
Kernel prepare_winograd_backward_weights(KernelRequest& request);

}  // namespace weft::internal
