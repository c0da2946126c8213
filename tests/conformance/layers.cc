// Without arguments, names the cases of tests/support/vertex_cases.h. Given one, returns its inputs
// and weights, its result in inference, and what one step of training makes of them.
#include <algorithm>

#include "tests/conformance/driver.h"
#include "tests/support/graphs.h"
#include "tests/support/vertex_cases.h"
#include "weft/graph/runtime/model.h"

namespace weft::test {
namespace {

NamedTensors compute(const Arguments& arguments, const NamedTensors&) {
  NamedTensors results;
  if (arguments.empty()) {
    for (const VertexCase& each : vertex_cases()) results.set(each.name, Tensor());
    return results;
  }
  const auto add = [&](std::string_view group, const NamedTensors& tensors) {
    for (const auto& [name, tensor] : tensors) results.set(join_text(group, ' ', name), tensor);
  };
  const VertexCase& chosen = *std::ranges::find(vertex_cases(), arguments[0], &VertexCase::name);
  const ComputationGraph graph = chosen.graph();
  const NamedTensors outputs = Model(graph).run(chosen.inputs());
  const Batch batch(chosen.inputs(), {{"v", random_floats(outputs.at("v").shape(), 99)}});
  Trainer trainer(graph, {.loss = Upstream{}, .updater = NoUpdate{}});
  const LossGradients gradients = trainer.gradients(batch);
  trainer.step(batch);

  add("input", batch.inputs);
  add("weight", graph.weights());
  add("output", outputs);
  add("upstream", batch.labels);
  add("gradient", gradients.inputs);
  add("gradient", gradients.parameters);
  add("stepped", trainer.graph().weights());
  results.set("loss", Tensor::scalar(gradients.loss));
  return results;
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
