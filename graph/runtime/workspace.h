// Workspace: runs plans.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "weft/graph/runtime/plan.h"

namespace weft::internal {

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
