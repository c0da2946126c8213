// From a Function to a Plan.
#pragma once

#include <optional>
#include <string_view>

#include "weft/graph/runtime/constants.h"
#include "weft/graph/runtime/plan.h"

namespace weft::internal {

/// Optimises a function whose sizes are all numbers, and prepares its kernels for
/// `active_threads()`. Only inference `slices` its batches.
Plan compile(Function function, const CompileOptions& options, ConstantCache& cache,
             bool slices = false);

/// Whether the options let a function be fused before its sizes are numbers.
bool may_fuse_unbound(const CompileOptions& options);

/// The optional passes of `compile` on a function whose named sizes are 2 or more, if they can do
/// as well without the numbers. Each shape then needs only `bind_and_fold` and `compile_plainly`.
std::optional<Function> fuse_for_all_lengths(const Function& function,
                                             const CompileOptions& options);

/// `compile` without the optional passes: it only prepares and places.
Plan compile_plainly(Function function, const CompileOptions& options, ConstantCache& cache);

/// Passes the listing of `function` to the options' `dump`, and to the log.
void dump(const CompileOptions& options, std::string_view pass, const Function& function);

}  // namespace weft::internal
