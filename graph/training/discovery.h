// How a training step learns the sizes and the branches that its data decides.
//
// A trial runs the forward pass as far as needed. The step is then compiled for what that found, as
// one plan like any other, so its gradients and its guard need nothing new.
#pragma once

#include <map>
#include <memory>

#include "weft/graph/lowering.h"
#include "weft/graph/runtime/program.h"

namespace weft::internal {

struct Findings {
  /// The step's inputs of the role Found.
  NamedTensors tensors;
  /// Those of them that it is compiled for.
  std::vector<std::string> deciding;
};

/// A lowered graph without the waits that `findings` settle.
Function with_findings(Function function, const GraphData& graph, const Findings& findings);

class Discovery {
 public:
  using Arguments = std::function<Tensor(const Port&)>;

  explicit Discovery(const CompileOptions& options);
  ~Discovery();

  /// `arguments` gives the lowered graph's inputs.
  Findings run(const GraphData& graph, LoweringMode mode, const Arguments& arguments);

 private:
  struct Trial;
  std::unique_ptr<Trial> make_trial(const Function& function,
                                    const std::vector<std::string>& deciding, int round);

  Planner planner_;
  Workspace workspace_;
  /// By the mode, and then the branches taken so far. A null one has nothing left to find.
  std::map<std::vector<int>, std::unique_ptr<Trial>> trials_;
};

/// Throws Unsupported for a scan whose steps wait for data, which cannot be unrolled.
void require_discoverable(const Function& function);

}  // namespace weft::internal
