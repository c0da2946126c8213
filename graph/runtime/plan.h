// Plan: a function compiled for one set of shapes, as a flat list of kernels over planned memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/ops/ir/function.h"
#include "weft/ops/ir/kernel.h"

namespace weft::internal {

/// Immutable, so any number of threads may run one at once, each with its own Workspace.
struct Plan {
  /// A row-major tensor of the caller's.
  struct External {
    Role role = Role::Data;
    std::string name;
    DType dtype = DType::F32;
    Shape shape;
  };

  /// Blocks are numbered through the inputs, the outputs, the constants and then the arena.
  struct Address {
    size_t block = 0;
    int64_t offset = 0;
  };

  struct Step {
    std::string op;
    Origin origin;
    Kernel kernel;
    /// The inputs, the results, and last the scratch space.
    std::vector<Address> addresses;
    size_t num_inputs = 0;
  };

  /// Those of the roles Parameter and State may be overwritten, but only after the last guard.
  std::vector<External> inputs;
  /// Without the next values of inputs.
  std::vector<External> outputs;
  std::vector<std::shared_ptr<const void>> constants;
  /// Of the constants that are not weights, such as a mask folded for these shapes.
  int64_t own_constant_bytes = 0;
  int64_t arena_bytes = 0;
  std::vector<Step> steps;
};

PlanSummary summarize(const Plan& plan);

}  // namespace weft::internal
