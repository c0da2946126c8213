// Reverse-mode differentiation.
#pragma once

#include <span>
#include <vector>

#include "weft/ops/ir/op.h"

namespace weft::internal {

/// Appends the gradient of the sum of `loss` with respect to each of `sources`, and returns those.
/// One that the loss does not depend on has none. All sizes must be numbers. Throws Unsupported if
/// an op on the way has neither a gradient rule nor a decomposition.
Gradients differentiate(Value loss, std::span<const Value> sources);

/// Which floating-point values depend on a source.
std::vector<bool> find_dependents(const Function& function, const std::vector<ValueId>& sources);

std::vector<ValueId> ids_of(std::span<const Value> values);

}  // namespace weft::internal
