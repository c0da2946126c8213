// Program: a function that needs several plans, because data decides its sizes or its path.
#pragma once

#include <functional>
#include <vector>

#include "weft/graph/compiler/stages.h"
#include "weft/graph/runtime/planner.h"

namespace weft::internal {

/// What the programs of one call share.
struct Execution {
  Planner& planner;
  Workspace& workspace;
  /// Whether a cache may have room to grow, and so not be contiguous.
  bool keeps_room = false;
  int64_t rounds = 0;
};

/// Immutable. Its stages' addresses are in the keys of their plans, so it outlives their planner's
/// use.
class Program {
 public:
  /// The function must have been through `lower_control`. `fusing` is as in `cut_into_stages`.
  Program(const Function& function, const std::vector<std::string>& deciding,
          const CompileOptions* fusing = nullptr);

  /// Takes a tensor for each input, and gives one for each output, which may share with anything.
  std::vector<Tensor> run(std::vector<Tensor> inputs, Execution& execution) const;

 private:
  std::vector<Tensor> run_control(size_t stage, std::vector<Tensor> inputs,
                                  Execution& execution) const;

  Stages cut_;
  /// For each stage, those of its bodies.
  std::vector<std::vector<Program>> bodies_;
};

}  // namespace weft::internal
