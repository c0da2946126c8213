// The losses, second derivatives and functions of values that test_objectives.py compares with
// PyTorch.
#include <map>

#include "tests/conformance/driver.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

const std::map<std::string, Loss> kLosses = {
    {"focal", Focal{1.5, {1, 0.5, 2, 3}, 2}},
    {"binary_focal", BinaryFocal{2, 0.25}},
    {"dice", Dice{0.5}},
    {"ctc", Ctc{}},
    {"ctc_last", Ctc{.blank = 4}},
    {"triplet", Triplet{0.7}},
    {"info_nce", InfoNce{0.2}},
    {"info_nce_one_way", InfoNce{0.2, false}},
};

const std::map<std::string, Vertex> kFunctions = {
    {"argmax", [](Value x) { return cast(argmax(x, 1), DType::F32) + sum(x, 1); }},
    {"argmin", [](Value x) { return cast(argmin(x), DType::F32) + sum(x); }},
    {"cumsum", [](Value x) { return cumsum(x, -2); }},
    {"logsumexp", [](Value x) { return logsumexp(x * 50, {0, 2}); }},
    {"variance", [](Value x) { return variance(x, 1, true); }},
    {"unbiased_variance", [](Value x) { return variance(x, {1, 2}, false, 1); }},
    {"one_hot", [](Value x) { return one_hot(argmax(x, 2), 5) * x + zeros_like(x); }},
};

const std::map<std::string, Vertex> kLayers = {
    {"tanh", Dense{.units = 4, .activation = Activation::Tanh, .any_rank = true}},
    {"gelu", Dense{.units = 4, .activation = Activation::Gelu, .any_rank = true}},
    {"swish", Dense{.units = 4, .activation = Activation::Swish, .any_rank = true}},
    {"softmax", Dense{4, Activation::Softmax}},
    {"log_softmax", Dense{4, Activation::LogSoftmax}},
    {"convolution",
     Conv2d{.channels = 4, .kernel = 3, .stride = 2, .padding = 1, .activation = Activation::Relu}},
    {"transposed", ConvTranspose2d{.channels = 2, .kernel = 3, .stride = 2}},
    {"max_pool", MaxPool2d{.kernel = 3, .stride = 2, .padding = 1}},
    {"average_pool", AveragePool2d{.kernel = 2}},
    {"batch_norm", BatchNorm{}},
    {"layer_norm", LayerNorm{}},
    {"attention", TransformerBlock{.heads = 2, .hidden = 8, .dropout = 0}},
};

NamedTensors loss_and_gradients(const ComputationGraph& graph, const WeightedLoss& loss,
                                const Batch& batch) {
  const LossGradients found = Trainer(graph, {.losses = {loss}}).gradients(batch);
  NamedTensors results = found.parameters;
  for (const auto& [name, gradient] : found.inputs) results.set(name, gradient);
  results.set("loss", Tensor::scalar(found.loss));
  return results;
}

/// Every array but "labels" is an input. "mask" masks "x", and the others are compared with it.
NamedTensors compare(const Loss& loss, const NamedTensors& arrays) {
  GraphBuilder g;
  Batch batch;
  WeightedLoss term = {"x", loss};
  for (const auto& [name, array] : arrays) {
    (name == "labels" ? batch.labels : batch.inputs).set(name == "labels" ? "" : name, array);
    if (name != "labels") g.input(name, TensorType::of(array).sizes, array.dtype());
    if (name == "mask") term.output = g.add("masked", Masked{}, "x", "mask");
    if (name == "y" || name == "z") term.against.push_back(name);
  }
  std::vector<std::string> outputs = term.against;
  outputs.push_back(term.output);
  return loss_and_gradients(g.build(outputs), term, batch);
}

/// The sum of the squares of the gradient of sum(sin(layer(x))).
NamedTensors penalize(const Vertex& layer, const NamedTensors& arrays) {
  GraphBuilder g;
  g.add("layer", layer, g.input("x", TensorType::of(arrays.at("x")).sizes));
  const auto penalty = [](Value y, Value x) { return sum(square(gradient(sin(y), x))); };
  ComputationGraph graph = g.build({g.add("penalty", penalty, "layer", "x")});
  for (const std::string& name : graph.parameter_names()) graph.set_weight(name, arrays.at(name));
  return loss_and_gradients(graph, {"penalty"}, arrays.at("x"));
}

/// Steps on the rows of "ids", for a table that starts as "weight".
NamedTensors train_table(const std::string& updater, const NamedTensors& arrays) {
  GraphBuilder g;
  const Shape& table = arrays.at("weight").shape();
  ComputationGraph graph = g.build(
      {g.add("table", Embedding{table[0], table[1]}, g.input("ids", {"batch"}, DType::I64))});
  graph.set_weight("table.weight", arrays.at("weight"));
  const std::map<std::string, Updater> updaters = {
      {"sgd", Sgd{0.5}}, {"adagrad", AdaGrad{0.1}}, {"lazy_adam", LazyAdam{0.1}}};
  Trainer trainer(graph, {.loss = [](Value x) { return sin(x); },
                          .updater = updaters.at(updater),
                          .average_decay = 0.8});
  const Tensor& ids = arrays.at("ids");
  for (int64_t step = 0; step < ids.shape()[0]; ++step)
    trainer.step(ids.rows(step, step + 1).reshape({-1}));
  return {{"weight", trainer.graph().weight("table.weight")},
          {"average", trainer.averaged_graph().weight("table.weight")}};
}

NamedTensors run_from_states(const NamedTensors& arrays) {
  const std::vector inputs = {arrays.at("x"), arrays.at("hidden"), arrays.at("cell")};
  ComputationGraph graph = graph_of(Lstm{.units = 3, .layers = 2, .bidirectional = true}, inputs);
  for (const std::string& name : graph.parameter_names()) graph.set_weight(name, arrays.at(name));
  return Model(graph.with_outputs({"v", "v:hidden_states", "v:cell_states"})).run(numbered(inputs));
}

NamedTensors compute(const Arguments& arguments, const NamedTensors& arrays) {
  const std::string& kind = arguments.at(0);
  if (kind == "states") return run_from_states(arrays);
  const std::string& name = arguments.at(1);
  if (kind == "loss") return compare(kLosses.at(name), arrays);
  if (kind == "penalty") return penalize(kLayers.at(name), arrays);
  if (kind == "table") return train_table(name, arrays);
  const Tensor& x = arrays.at("x");
  return {{"y", run(kFunctions.at(name), {x})},
          {"x", input_gradients(kFunctions.at(name), {x})[0]}};
}

}  // namespace
}  // namespace weft::test

int main(int count, char** words) { return weft::test::drive(count, words, weft::test::compute); }
