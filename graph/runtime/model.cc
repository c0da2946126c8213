#include "weft/graph/runtime/model.h"

#include "weft/graph/names.h"
#include "weft/graph/runtime/inputs.h"
#include "weft/graph/runtime/model_core.h"

namespace weft {

Model::Model(const ComputationGraph& graph, const ModelOptions& options)
    : core_(std::make_shared<internal::ModelCore>(graph, options)) {
  core_->folded(internal::Piece::Whole);
}

Tensor Model::run(const Tensor& input) const {
  return internal::only_output(run(NamedTensors{{"", input}}));
}

NamedTensors Model::run(const NamedTensors& inputs) const { return run_with_masks(inputs).outputs; }

NamedTensors Model::run(const NamedTensors& inputs,
                        const std::function<bool()>& is_cancelled) const {
  const CancelScope scope(is_cancelled);
  return run(inputs);
}

void Model::run_into(const NamedTensors& inputs, NamedTensors& outputs) const {
  if (outputs.size() > graph().outputs().size())
    internal::match_names(internal::names_of(graph().outputs()), outputs, "output");
  core_->run(inputs, {.buffers = &outputs});
}

Model::MaskedOutputs Model::run_with_masks(const NamedTensors& inputs) const {
  return core_->run(inputs, {});
}

PlanSummary Model::explain(const NamedTensors& inputs) const { return core_->explain(inputs); }

const ComputationGraph& Model::graph() const { return core_->graph(); }

}  // namespace weft
