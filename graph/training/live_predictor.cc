#include "weft/graph/training/live_predictor.h"

#include "weft/graph/names.h"
#include "weft/graph/runtime/inputs.h"

namespace weft::internal {

NamedTensors LivePredictor::run(const ComputationGraph& graph, const TrainerOptions& options,
                                const NamedTensors& inputs, const std::vector<std::string>& outputs,
                                const Random& step) {
  auto known = cuts_.find(outputs);
  if (known == cuts_.end()) {
    const ComputationGraph part = outputs.empty() ? graph : graph.with_outputs(outputs);
    Cut cut = {std::make_unique<ModelCore>(
                   part, ModelOptions{.threads = options.threads, .compile = options.compile},
                   WeightUse::Live),
               names_of(graph.inputs())};
    for (const NamedType& input : part.inputs()) std::erase(cut.spare_inputs, input.name);
    known = cuts_.emplace(outputs, std::move(cut)).first;
  }
  if (std::exchange(step_key_, step.key()) != step.key()) calls_in_step_ = 0;
  const Cut& cut = known->second;
  return cut.model
      ->run(without_names(inputs, cut.spare_inputs),
            {.random_key = step.fork(calls_in_step_++).key()})
      .outputs;
}

}  // namespace weft::internal
