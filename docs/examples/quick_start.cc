// Builds, trains, saves and runs a small network. It learns which half of a picture is brighter.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

int main() {
  Tensor images = Tensor::zeros(DType::F32, {512, 1, 8, 8});
  Tensor labels = Tensor::zeros(DType::I64, {512});
  Random(1).fill_uniform(images.mutable_values<float>());
  for (int64_t i = 0; i < 512; ++i) {
    labels.mutable_values<int64_t>()[i] = i % 2;
    for (float& pixel : images.mutable_values<float>().subspan(i * 64 + i % 2 * 32, 32)) pixel += 1;
  }

  GraphBuilder g;
  auto image = g.input("image", {"batch", 1, 8, 8});
  auto stem = g.add("stem", Conv2d{.channels = 8, .kernel = 3}, image);
  auto branch = g.add("branch", Conv2d{.channels = 8, .kernel = 3, .padding = 1}, stem);
  auto sum = g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, stem, branch);
  auto logits = g.add("logits", Dense{.units = 2}, g.add("flat", Flatten{}, sum));

  Trainer trainer(g.build({logits}), {.loss = CrossEntropy{}, .updater = AdamW{}});
  trainer.fit(Dataset(images, labels), {.epochs = 3, .batch_size = 32});
  save(trainer.graph(), "halves.weft");

  const Model model(load("halves.weft"));  // Safe to share between threads.
  const Tensor scores = model.run(images);

  ClassificationMetrics metrics({.class_names = {"top", "bottom"}});
  metrics.add(scores, labels);
  std::cout << model.graph().summary() << '\n' << metrics.report() << '\n';
  std::cout << to_string(model.explain({{"image", images}}));
  return metrics.accuracy() > 0.95 ? 0 : 1;
}
