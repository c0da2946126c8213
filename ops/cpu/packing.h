// The arrangements of weights that weft's own kernels ask for.
#pragma once

#include <functional>
#include <string>

#include "weft/ops/ir/kernel.h"

namespace weft::internal {

using Pack = std::function<void(const Tensor& plain, float* packed)>;
using Unpack = std::function<Tensor(const float* packed)>;

/// The layout of f32 elements that `pack` writes into so many floats. Two are equal if their names
/// are.
Layout own_packing(const Layout& plain, std::string name, int64_t floats, Pack pack, Unpack unpack);

/// `prepare_reorder` into such a layout. It declines any other.
Kernel prepare_own_packing(KernelRequest& request);

}  // namespace weft::internal
