// weft's side of training.py.
#include <memory>
#include <vector>

#include "bench/harness/serve.h"
#include "bench/models.h"
#include "bench/settings.h"
#include "weft/graph/distributed/cluster.h"
#include "weft/graph/training/trainer.h"
#include "weft/serialization/model_file.h"

namespace weft::bench {
namespace {

/// As CHECKED_STEPS in training.py.
constexpr int kCheckedSteps = 3;

/// Every weight is trained, and batch norms use the statistics of the batch.
ComputationGraph imported() {
  ComputationGraph graph = load("model");
  graph.hold_statistics("*", false);
  return graph;
}

ComputationGraph with_parameters(ComputationGraph graph, const NamedTensors& arrays) {
  for (const std::string& name : graph.parameter_names()) graph.set_weight(name, arrays.at(name));
  return graph;
}

/// AdamW steps on the batches "inputs" and "labels" in turn, from the given parameters.
Prepare training_of(ComputationGraph (*make_graph)()) {
  return [make_graph](const NamedTensors& arrays) -> Contender {
    std::vector<Batch> batches;
    const Tensor& labels = arrays.at("labels");
    const int64_t size = arrays.at("batch_size").item<int64_t>();
    for (int64_t row = 0; row < labels.shape()[0]; row += size) {
      batches.emplace_back(arrays.at("inputs").rows(row, row + size), labels.rows(row, row + size));
    }
    const AdamW updater{.learning_rate = arrays.at("learning_rate").item<double>()};
    const auto trainer = std::make_shared<Trainer>(
        with_parameters(make_graph(), arrays),
        TrainerOptions{
            .loss = CrossEntropy{}, .updater = updater, .compile = compile_options(arrays)});
    const auto step = [trainer, batches] {
      return trainer->step(batches[trainer->num_steps() % batches.size()]);
    };
    std::vector<double> losses(kCheckedSteps);
    for (double& loss : losses) loss = step();
    return {.run = step, .results = {{"losses", Tensor::of({kCheckedSteps}, losses)}}};
  };
}

}  // namespace
}  // namespace weft::bench

int main() {
  using namespace weft::bench;
  weft::join_cluster();  // For distributed.py.
  return serve({
      {"mlp", training_of(mlp)},
      {"lenet", training_of(lenet)},
      {"resnet20", training_of(resnet20)},
      {"transformer", training_of(transformer)},
      {"lstm", training_of(lstm)},
      {"mobilenet_v2", training_of(imported)},
  });
}
