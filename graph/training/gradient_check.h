// Compares a graph's gradients with finite differences, to test a vertex or a loss of your own.
#pragma once

#include <cstdint>
#include <string>

#include "weft/graph/computation_graph.h"
#include "weft/graph/training/training_options.h"

namespace weft {

struct GradientCheckOptions {
  /// How far each element is moved, both ways. The loss is f32, so much less drowns in rounding.
  double step = 1e-2;
  /// The error allowed, as a share of the largest gradient in the element's tensor.
  double tolerance = 1e-2;
  /// How many elements of each tensor are tried.
  int64_t elements = 16;
};

/// True if no gradient was wrong.
struct GradientCheck {
  explicit operator bool() const { return failures.empty(); }

  /// The elements that were tried.
  int64_t checked = 0;
  /// One line for each element whose gradient is wrong.
  std::string failures;
};

/// Checks the gradients of the parameters that are not frozen and of the floating-point inputs, in
/// training mode, for the losses of `training`. Where the loss bends within the step, as it does at
/// a ReLU's corner, any gradient between its slopes on the two sides passes.
GradientCheck check_gradients(const ComputationGraph& graph, const TrainerOptions& training,
                              const Batch& batch, const GradientCheckOptions& options = {});

}  // namespace weft
