// weft's own convolutions of images with a constant weight. Unlike oneDNN's, they generate no code,
// and their weights are packed once for all sizes. Each returns an empty kernel to decline.
#pragma once

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

/// One group: a few windows at a time are copied into the rows of a product.
Kernel prepare_gathered_convolution(KernelRequest& request);
/// One group per channel.
Kernel prepare_depthwise_convolution(KernelRequest& request);

/// For the op of that name.
Kernel prepare_rectified_convolution(KernelRequest& request);

}  // namespace weft::internal
