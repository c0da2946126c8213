// Branches and loops that the data decides while a graph runs. A body is called while the graph is
// built, perhaps more than once. It may read the values around it, and declare parameters.
#pragma once

#include <functional>
#include <vector>

#include "weft/ops/value.h"

namespace weft {

/// The results of `chosen` if the one bool in `condition` is true, and else those of `otherwise`.
/// Only that branch runs, and gets gradients. The two may differ in sizes, but not in ranks.
std::vector<Value> if_else(Value condition, const std::function<std::vector<Value>()>& chosen,
                           const std::function<std::vector<Value>()>& otherwise);

/// What one round of `while_loop` gives.
struct LoopRound {
  /// One bool: whether another round may follow.
  Value goes_on;
  /// For the next round. Their sizes may change.
  std::vector<Value> carried;
  /// Each has the same shape in all rounds.
  std::vector<Value> outputs;
};

/// Runs `body` while the condition holds, for at most `most_rounds`. `round` is an i64 that counts
/// from 0. The results are the last carried values, and then each output stacked along a new first
/// axis. It has no gradient.
std::vector<Value> while_loop(
    const ValueOrNumber& most_rounds, Value condition, const std::vector<Value>& carried,
    const std::function<LoopRound(Value round, const std::vector<Value>& carried)>& body);

/// What one step of `scan_steps` gives.
struct ScannedStep {
  /// For the next step, in the same shapes.
  std::vector<Value> states;
  std::vector<Value> outputs;
};

/// Runs `body` on each row of the `sequences`, which must have as many rows each, and at least one.
/// The results are the last states, and then each output stacked. Gradients pass through it.
std::vector<Value> scan_steps(
    const std::vector<Value>& sequences, const std::vector<Value>& states,
    const std::function<ScannedStep(const std::vector<Value>& rows,
                                    const std::vector<Value>& states)>& body);

}  // namespace weft
