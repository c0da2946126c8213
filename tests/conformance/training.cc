// The losses, updaters, schedules and whole networks that test_training.py compares with PyTorch's.
#include <map>

#include "bench/models.h"
#include "tests/conformance/driver.h"
#include "tests/support/graphs.h"
#include "weft/graph/vertices/arithmetic.h"

namespace weft::test {
namespace {

const std::vector<double> kClassWeights = {1, 0.5, 2, 3};

const std::map<std::string, Loss> kLosses = {
    {"cross_entropy", CrossEntropy{}},
    {"cross_entropy_weighted", CrossEntropy{kClassWeights, 0.1}},
    {"cross_entropy_ignoring", CrossEntropy{kClassWeights, 0.1, 2}},
    {"binary", BinaryCrossEntropy{2.5}},
    {"squared", MeanSquaredError{}},
    {"absolute", MeanAbsoluteError{}},
    {"huber", Huber{0.7}},
    {"divergence", KlDivergence{}},
    {"cosine", CosineDistance{}},
    {"hinge", Hinge{}},
    {"squared_hinge", Hinge{true}},
    {"poisson", Poisson{}},
};

const std::map<std::string, TrainerOptions> kUpdates = {
    {"sgd", {.updater = Sgd{0.05}}},
    {"momentum", {.updater = Sgd{0.05, 0.9, false, 0.1}}},
    {"nesterov", {.updater = Sgd{0.05, 0.9, true}}},
    {"adam", {.updater = Adam{.learning_rate = 0.05, .weight_decay = 0.1}}},
    {"amsgrad", {.updater = Adam{.learning_rate = 0.05, .beta2 = 0.8, .amsgrad = true}}},
    {"adamw", {.updater = AdamW{.learning_rate = 0.05, .weight_decay = 0.1}}},
    {"adamax", {.updater = AdaMax{}}},
    {"nadam", {.updater = Nadam{0.02}}},
    {"adagrad", {.updater = AdaGrad{}}},
    {"rmsprop", {.updater = RmsProp{.momentum = 0.5}}},
    {"adadelta", {.updater = AdaDelta{}}},
    {"clipped", {.updater = Sgd{0.5}, .clip_value = 0.1, .clip_norm = 0.15}},
    {"step", {.updater = Sgd{0.05}, .schedule = StepDecay{6, 0.5}}},
    {"exponential", {.updater = Sgd{0.05}, .schedule = ExponentialDecay{0.9}}},
    {"polynomial", {.updater = Sgd{0.05}, .schedule = PolynomialDecay{15, 2}}},
    {"cosine", {.updater = Sgd{0.05}, .schedule = CosineDecay{.final_factor = 0.1}}},
    {"one_cycle", {.updater = Sgd{0.05}, .schedule = OneCycle{}}},
    {"gentle", {.updater = Sgd{0.002, 0.9}}},
};

ComputationGraph small_network() {
  GraphBuilder g;
  auto x = g.add("hidden", Dense{8, Activation::Tanh}, g.input("input", {"batch", 6}));
  return g.build({g.add("logits", Dense{10}, x)});
}

ComputationGraph residual_network() {
  GraphBuilder g;
  auto x = g.block("block0", bench::residual_block, g.input("input", {"batch", 16, 15, 16}), 16, 1);
  x = g.add("pool", GlobalAveragePool{}, g.block("block1", bench::residual_block, x, 32, 2));
  return g.build({g.add("logits", Dense{10}, x)});
}

const std::map<std::string, ComputationGraph (*)()> kNetworks = {
    {"small", small_network}, {"residual", residual_network},      {"lenet", bench::lenet},
    {"lstm", bench::lstm},    {"transformer", bench::transformer},
};

/// "loss" NAME: the loss of the array "output" against "labels", and its gradient.
/// "train" NETWORK UPDATE: the losses and final weights of one pass over "inputs" in batches of 4.
NamedTensors compute(const Arguments& arguments, const NamedTensors& arrays) {
  if (arguments.at(0) == "loss") {
    Trainer trainer(graph_of(Scale{1}, {arrays.at("output")}),
                    {.loss = kLosses.at(arguments.at(1))});
    const LossGradients found = trainer.gradients({arrays.at("output"), arrays.at("labels")});
    return {{"loss", Tensor::scalar(found.loss)}, {"gradient", found.inputs.at("0")}};
  }
  ComputationGraph graph = kNetworks.at(arguments.at(1))();
  for (const std::string& name : graph.parameter_names()) graph.set_weight(name, arrays.at(name));
  TrainerOptions options = kUpdates.at(arguments.at(2));
  options.loss = CrossEntropy{};
  Trainer trainer(graph, options);
  std::vector<double> losses;
  const Listener record{
      .on_step = [&](Trainer&, const StepReport& step) { losses.push_back(step.loss); }};
  trainer.fit(Dataset(arrays.at("inputs"), arrays.at("labels")),
              {.batch_size = 4, .shuffle = false, .listeners = {record}, .progress = false});
  NamedTensors results = trainer.graph().weights();
  results.set("losses", Tensor::of({std::ssize(losses)}, losses));
  return results;
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
