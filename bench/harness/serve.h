// The C++ side of a benchmark suite. The Python side, in this folder, starts and questions it.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "weft/core/named_tensors.h"

namespace weft::bench {

/// A workload that is ready to be timed.
struct Contender {
  /// Does the work once.
  std::function<void()> run;
  /// What must agree with the peer's arrays of the same names before anything is timed.
  NamedTensors results;
};

/// Sets a workload up from the arrays that the peer was given too.
using Prepare = std::function<Contender(const NamedTensors& inputs)>;

/// Answers the harness until stdin ends, and returns the exit status. A workload is known by its
/// `entry` in the Python suite, else by the first word of its name, as "add" serves "add f32 1e7".
int serve(const std::map<std::string, Prepare>& workloads);

}  // namespace weft::bench
