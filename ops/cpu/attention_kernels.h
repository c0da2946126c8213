// The kernels of the op "attention" and of its gradient. A thread takes a head, and goes through
// its queries a block at a time, so the scores never leave its cache. The gradient computes them
// again.
#pragma once

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

Kernel prepare_attention(KernelRequest& request);
/// Its last input is the gradient of the result. Its results have all the leading axes of that.
Kernel prepare_attention_backward(KernelRequest& request);

}  // namespace weft::internal
