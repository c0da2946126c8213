// LivePredictor: inference on weights that a Trainer goes on changing.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weft/graph/runtime/model_core.h"
#include "weft/graph/training/training_options.h"

namespace weft::internal {

class LivePredictor {
 public:
  /// `graph` and `options` must be the same at each call. `step` is the random sequence of the step
  /// that comes next, so a resumed run draws what an unbroken one would.
  NamedTensors run(const ComputationGraph& graph, const TrainerOptions& options,
                   const NamedTensors& inputs, const std::vector<std::string>& outputs,
                   const Random& step);

 private:
  struct Cut {
    std::unique_ptr<ModelCore> model;
    /// The graph's inputs that these outputs do not need.
    std::vector<std::string> spare_inputs;
  };

  /// By their outputs.
  std::map<std::vector<std::string>, Cut> cuts_;
  uint64_t step_key_ = 0;
  int64_t calls_in_step_ = 0;
};

}  // namespace weft::internal
