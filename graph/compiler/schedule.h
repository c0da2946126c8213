// The stage between a Function and a Plan: kernels and layouts are chosen, addresses not yet.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/graph/compiler/compile.h"

namespace weft::internal {

struct KernelSchedule {
  struct Buffer {
    int64_t bytes = 0;
    /// Its number among the plan's blocks, unless it is free to lie in the arena.
    std::optional<size_t> block;
  };

  struct Step {
    /// Its addresses name buffers rather than blocks.
    Plan::Step step;
    std::vector<KernelRequest::InPlace> in_place;
    bool is_guard = false;
    /// It only copies a whole buffer to an output, so it can go if that buffer can be the output.
    bool is_plain_copy = false;
  };

  /// Complete but for its steps and its arena.
  Plan plan;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

/// Prepares each node's kernel for the layouts that its inputs are in, adding a reorder wherever a
/// kernel asks for another. Each output gets a copy: a Gradient at once, the others at the end.
KernelSchedule schedule_kernels(Function function, const CompileOptions& options,
                                ConstantCache& cache);

/// Gives every buffer its place. With `reuse`, buffers share memory where their lifetimes allow.
Plan plan_memory(KernelSchedule schedule, bool reuse);

}  // namespace weft::internal
