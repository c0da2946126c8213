// Computing with constants while a function is built.
#pragma once

#include <optional>
#include <vector>

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// Runs one op now. A view's result shares its input's memory. Empty if the op has no kernel.
std::optional<std::vector<Tensor>> evaluate(const Op& op, const std::vector<Tensor>& inputs,
                                            const Attributes& attributes);

/// The elements of `value`, if they follow from constants alone.
std::optional<Tensor> evaluate(Value value);

/// A tensor whose first element is that of `source`, in `layout`: `source` itself if it lies so.
Tensor arrange(const Tensor& source, const Layout& layout);

/// The one output of a function without inputs, whatever its size. All its ops must have kernels.
Tensor evaluate(const Function& function);

}  // namespace weft::internal
