// Quantises a small network in three ways. It learns which half of a picture is brighter.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

ComputationGraph trained_on(const Dataset& data) {
  GraphBuilder g;
  auto x = g.input("image", {"batch", 1, 8, 8});
  x = g.add("stem", Conv2d{.channels = 16, .kernel = 3, .activation = Activation::Relu}, x);
  x = g.add("body", Conv2d{.channels = 16, .kernel = 3, .activation = Activation::Relu}, x);
  x = g.add("logits", Dense{.units = 2}, g.add("flat", Flatten{}, x));
  Trainer trainer(g.build({x}), {.loss = CrossEntropy{}, .updater = AdamW{}});
  trainer.fit(data, {.epochs = 3, .batch_size = 32});
  return trainer.graph();
}

}  // namespace

int main() {
  Tensor images = Tensor::zeros(DType::F32, {512, 1, 8, 8});
  Tensor labels = Tensor::zeros(DType::I64, {512});
  Random(1).fill_uniform(images.mutable_values<float>());
  for (int64_t i = 0; i < 512; ++i) {
    labels.mutable_values<int64_t>()[i] = i % 2;
    for (float& pixel : images.mutable_values<float>().subspan(i * 64 + i % 2 * 32, 32)) pixel += 1;
  }
  save_npy(images, "typical.npy");
  const Dataset data(images, labels);
  const ComputationGraph graph = trained_on(data);

  const tasks::Quantized result = tasks::quantize(graph, {.bits = 8, .data = "typical.npy"});
  std::cout << to_string(result);
  save(result.graph, "int8.weft");

  const NamedTensors batch = {{"image", images.rows(0, 128)}};
  const ComputationGraph small = quantize(graph, {.calibration = {batch}, .keep = {"logits.*"}});

  Trainer trainer(quantize(graph, {.calibration = {batch}, .for_training = true}),
                  {.loss = CrossEntropy{}, .updater = AdamW{.learning_rate = 1e-4}});
  trainer.fit(data, {.epochs = 1, .batch_size = 32});
  const ComputationGraph tuned = finish_quantization(trainer.graph());

  for (const ComputationGraph& each : {load("int8.weft"), small, tuned}) {
    if (evaluate_classification(Model(each), data).accuracy() < 0.95) return 1;
  }
}
