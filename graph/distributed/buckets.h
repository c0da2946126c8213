// Buckets: sums a plan's outputs over the ranks, a stretch at a time, while the plan still runs.
#pragma once

#include <string>
#include <vector>

#include "weft/graph/distributed/ranks.h"
#include "weft/graph/training/stepper.h"

namespace weft::internal {

/// The parts lie one after another in a block that is cut into buckets. The cut depends only on the
/// parts, so ranks with different plans, or with none, start the same sums in the same order.
class Buckets {
 public:
  /// `parts` are f32, and best given in the order in which a plan completes them.
  Buckets(const std::vector<NamedType>& parts, Ranks& ranks);

  /// By name, where a plan writes the parts, and where their sums are after `finish`.
  const Stepper::Tensors& own() const { return own_; }
  const Stepper::Tensors& sums() const { return sums_; }

  /// Prepares for a run of `plan`. The parts that are not among its outputs count as zero.
  void begin(const Plan& plan);
  /// Starts the buckets that this step of the plan has completed, and moves the others on.
  void after_step(size_t step);
  /// Starts the rest, whether or not the plan came to its end, and waits for them all.
  void finish();

 private:
  struct Part {
    std::string name;
    /// The buckets that hold it are first..end-1.
    size_t first = 0;
    size_t end = 0;
  };

  void start_next();

  Ranks& ranks_;
  std::vector<Part> parts_;
  int64_t bucket_size_ = 0;
  Tensor own_block_;
  Tensor sum_block_;
  Stepper::Tensors own_;
  Stepper::Tensors sums_;
  /// By bucket, the last step of the plan that touches it.
  std::vector<size_t> last_steps_;
  size_t started_ = 0;
};

}  // namespace weft::internal
