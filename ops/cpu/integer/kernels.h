// weft's own kernels for quantised tensors. Each takes the request of the op of that name.
#pragma once

#include "weft/ops/cpu/loops/integer/step_loops.h"
#include "weft/ops/ir/kernel.h"

namespace weft::internal {

Kernel prepare_quantize(KernelRequest& request);
Kernel prepare_dequantize(KernelRequest& request);
Kernel prepare_choose_steps(KernelRequest& request);
Kernel prepare_unpack(KernelRequest& request);
Kernel prepare_add_steps(KernelRequest& request);
Kernel prepare_look_up(KernelRequest& request);
/// Max pooling, of signed or unsigned bytes.
Kernel prepare_byte_pool(KernelRequest& request);

// These decline only an epilogue.
Kernel prepare_own_integer_product(KernelRequest& request);
Kernel prepare_own_integer_convolution(KernelRequest& request);
Kernel prepare_compact_product(KernelRequest& request);

/// The elements of a conversion that are worth handing to another thread.
inline constexpr int64_t kStepsPerThread = 16384;

/// `find_bounds` on all threads.
Bounds find_bounds_together(const float* x, int64_t count);

}  // namespace weft::internal
