// Passage: nodes that were emitted like any others, and then lifted out to become a body. So the
// code of a branch or a loop may read whatever is around it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "weft/ops/ir/op.h"

namespace weft::internal {

struct Passage {
  /// Calls `fill` on new values of these types, and takes the nodes that it emits.
  static Passage record(FunctionBuilder& builder, const Types& parameters,
                        const std::function<Values(const Values&)>& fill);

  /// Keeps the nodes that the results need.
  void drop_dead_nodes();
  /// Adds to `captured` the values from outside that it reads, but for constants.
  void capture(Values& captured) const;
  /// A function of the parameters and then of `captured`. If the first parameter `counts_rounds`,
  /// each round draws other random numbers.
  FunctionPointer close(const Values& captured, bool counts_rounds) const;

  FunctionBuilder* builder = nullptr;
  Values parameters;
  std::vector<Node> nodes;
  Values results;
};

}  // namespace weft::internal
