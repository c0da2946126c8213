// Cuts a function where it must wait for data, into stages that each have plans of their own.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "weft/graph/compiler/compile_options.h"
#include "weft/graph/compiler/timeline.h"

namespace weft::internal {

/// Stages hand each other tensors in numbered slots.
struct Stage {
  /// What a plan takes of an input. Each includes the one before, but for the last.
  enum class Reading : uint8_t {
    Shape,
    Elements,
    /// It is compiled for those elements.
    Decides,
    /// The address of the Tensor, whose sizes it is not compiled for.
    Handle,
  };
  struct Input {
    size_t slot = 0;
    Reading reading = Reading::Elements;
  };

  std::vector<Input> inputs;
  std::vector<size_t> outputs;
  /// The slots that nothing reads after it.
  std::vector<size_t> spent;

  /// Either a node that the Program runs, or a function whose ports are named by their positions.
  std::optional<Node> control;
  Function function;
  /// Whether each of its plans goes through the optional passes. That does not pay if its sizes
  /// change from call to call, and it does little or has been fused for all sizes.
  bool optimizes = true;
};

struct Stages {
  std::vector<Stage> stages;
  /// What the slots hold at the start. The function's inputs go into the first ones.
  std::vector<std::shared_ptr<const Tensor>> slots;
  std::vector<size_t> outputs;
};

/// With `fusing`, stages whose sizes are open are fused by those options, once for all sizes.
Stages cut_into_stages(const Function& function, const Timeline& timeline,
                       const CompileOptions* fusing);

}  // namespace weft::internal
