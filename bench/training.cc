// weft's side of training.py.
#include <memory>
#include <vector>

#include "bench/harness/serve.h"
#include "bench/loops.h"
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

/// Steps on the batches of these arrays in turn, and of "labels" if there are any.
Contender stepping(ComputationGraph graph, TrainerOptions options, const NamedTensors& arrays,
                   const std::vector<std::string>& inputs) {
  std::vector<Batch> batches;
  const int64_t size = arrays.at("batch_size").item<int64_t>();
  for (int64_t row = 0; row < arrays.at(inputs[0]).shape()[0]; row += size) {
    Batch& batch = batches.emplace_back();
    for (const std::string& name : inputs)
      batch.inputs.set(inputs.size() > 1 ? name : "", arrays.at(name).rows(row, row + size));
    if (const Tensor* labels = arrays.find("labels"))
      batch.labels.set("", labels->rows(row, row + size));
  }
  options.compile = compile_options(arrays);
  const auto trainer =
      std::make_shared<Trainer>(with_parameters(std::move(graph), arrays), options);
  const auto step = [trainer, batches] {
    return trainer->step(batches[trainer->num_steps() % batches.size()]);
  };
  std::vector<double> losses(kCheckedSteps);
  for (double& loss : losses) loss = step();
  return {.run = step, .results = {{"losses", Tensor::of({kCheckedSteps}, losses)}}};
}

Prepare training_of(ComputationGraph (*make_graph)()) {
  return [make_graph](const NamedTensors& arrays) {
    const AdamW updater{.learning_rate = arrays.at("learning_rate").item<double>()};
    return stepping(make_graph(), {.loss = CrossEntropy{}, .updater = updater}, arrays, {"inputs"});
  };
}

Contender train_gan(const NamedTensors& arrays) {
  const TrainerOptions options = {
      .updater = Adam{.learning_rate = 2e-4, .beta1 = 0.5},
      .objectives = {{"discriminator", {{"judging"}}, {"discriminator"}},
                     {"generator", {{"fooling"}}, {"generator"}}}};
  return stepping(gan(), options, arrays, {"real", "noise"});
}

Prepare recommending_with(const Updater& updater) {
  return [updater](const NamedTensors& arrays) {
    return stepping(recommender(arrays.at("users.weight").shape()[0]),
                    {.loss = BinaryCrossEntropy{}, .updater = updater}, arrays, {"user", "item"});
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
      {"dcgan", train_gan},
      {"sgd_recommender", recommending_with(weft::Sgd{0.1})},
      {"adam_recommender", recommending_with(weft::LazyAdam{})},
  });
}
