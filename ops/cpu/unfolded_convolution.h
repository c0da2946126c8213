// The three passes of a convolution of any shape, as products with copies of its windows.
//
// They serve the shapes for which oneDNN has only its reference kernel, which on a thread pool of
// ours are many: its own kernel of this kind needs OpenMP. None takes an epilogue.
#pragma once

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

Kernel prepare_unfolded_forward(KernelRequest& request);
Kernel prepare_unfolded_backward_data(KernelRequest& request);
Kernel prepare_unfolded_backward_weights(KernelRequest& request);

}  // namespace weft::internal
