// The two ways to run a recurrence. Sequences are time-major here: [time, batch, features].
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "weft/ops/ir/function_builder.h"

namespace weft::internal {

struct Recurrence {
  /// The first state at each step.
  Value outputs;
  /// After the last step.
  Values states;
};

/// One layer on a kernel made for it. `cell` is "lstm" (gates i, f, c, o; states hidden and cell),
/// "gru" (update, reset, candidate, with the candidate's recurrent bias as a fourth) or "tanh".
/// The weights are [gates * units, features] and [gates * units, units], and `bias` is a vector.
/// Steps that are not `present`, a bool [time, batch, 1], keep their states and give any output.
Recurrence run_recurrence(std::string_view cell, Value x, Value input_weight, Value state_weight,
                          Value bias, const Values& states,
                          const std::optional<Value>& present = {});

/// Gives the next states, from one step of each sequence, the states and the invariants.
using ScanStep =
    std::function<Values(const Values& steps, const Values& states, const Values& invariants)>;

/// Any cell. `step` may use only its arguments. Training unrolls it.
Recurrence scan(const Values& sequences, const Values& states, const Values& invariants,
                const ScanStep& step);

}  // namespace weft::internal
