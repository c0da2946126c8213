// Finishing: a request's bias and epilogue, made ready for weft's own kernels.
#pragma once

#include <optional>
#include <vector>

#include "weft/ops/cpu/loops/finish.h"

namespace weft::internal {

class Finishing {
 public:
  /// Call it once the first result is laid out densely, with `channel_axis` innermost. The op's own
  /// third input, if it has one, is the bias. Empty if a Finish cannot express the epilogue.
  static std::optional<Finishing> prepare(KernelRequest& request, int64_t channel_axis);

  /// The input that holds the operand of the gate, if the finish `only_gates`.
  std::optional<size_t> lone_gate() const {
    return finish_.only_gates() ? std::optional(operands_[0]) : std::nullopt;
  }

  /// For the result seen as a matrix with one column per channel.
  Finish bind(const KernelArguments& arguments) const;

 private:
  /// Without its addresses, which are those of these inputs.
  Finish finish_;
  std::optional<size_t> bias_;
  std::optional<size_t> residual_;
  std::vector<size_t> operands_;
};

}  // namespace weft::internal
