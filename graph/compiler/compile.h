// From a Function to a Plan.
#pragma once

#include <string_view>

#include "weft/graph/runtime/constants.h"
#include "weft/graph/runtime/plan.h"

namespace weft::internal {

/// Optimises a function whose sizes are all numbers, and prepares its kernels for
/// `active_threads()`.
Plan compile(Function function, const CompileOptions& options, ConstantCache& cache);

/// Passes the listing of `function` to the options' `dump`, and to the log.
void dump(const CompileOptions& options, std::string_view pass, const Function& function);

}  // namespace weft::internal
