// Shares tensors with NumPy, PyTorch and other libraries through DLPack, with no copy.
// Include <dlpack/dlpack.h> yourself to look inside the structures.
#pragma once

#include "weft/core/tensor.h"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace weft {

/// The elements stay alive until the receiver calls the result's `deleter`, which it must do once.
DLManagedTensorVersioned* to_dlpack(const Tensor& tensor);
/// For receivers older than DLPack 1.0. Throws InvalidArgument for a read-only tensor, which this
/// form cannot mark.
DLManagedTensor* to_legacy_dlpack(const Tensor& tensor);

/// Takes `managed` over: its `deleter` is called when the last view is gone, or before throwing.
/// Throws Unsupported for memory that is not the CPU's or is misaligned, for an element type
/// without a DType, and for another major version.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace weft
