// Plan: a function compiled for one set of shapes, as a flat list of kernels over planned memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/runtime/constants.h"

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
    std::string origin;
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

/// Optimises a function whose sizes are all numbers, and prepares its kernels for
/// `active_threads()`.
Plan compile(Function function, const CompileOptions& options, ConstantCache& cache);

/// Passes the listing of `function` to the options' `dump`, and to the log.
void dump(const CompileOptions& options, std::string_view pass, const Function& function);

PlanSummary summarize(const Plan& plan);

/// The memory that running a plan needs. It grows to suit the largest plan it has run.
class Workspace {
 public:
  /// `externals` holds the address of each input and then of each output. An error names its step's
  /// origin, and its row if it has one: the position in the batch, or that entry of `row_numbers`.
  /// `after_step`, if given, is told the position of each step that has run.
  void run(const Plan& plan, std::span<const void* const> externals,
           std::span<const int64_t> row_numbers = {},
           const std::function<void(size_t)>& after_step = {});

 private:
  Tensor arena_;
  std::vector<char*> blocks_;
  std::vector<void*> addresses_;
};

}  // namespace weft::internal
