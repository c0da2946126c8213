// LoRA teaches a trained network another task with a few new parameters, which are then merged.
#include <iostream>

#include <weft/weft.h>

using namespace weft;

int main() {
  // The first task is to find the largest of the first four numbers, and the second the smallest.
  const NdArray<float> points = random_normal({4000, 32}, Random(1));
  const NdArray<float> first_four(Tensor(points).transpose({1, 0}).rows(0, 4));
  const Dataset largest(points, argmax(first_four, 0));
  const Dataset smallest(points, argmin(first_four, 0));

  GraphBuilder g;
  auto x = g.add("body.first", Dense{128, Activation::Gelu}, g.input("points", {"batch", 32}));
  x = g.add("body.second", Dense{128, Activation::Gelu}, x);
  Trainer pretraining(g.build({g.add("logits", Dense{4}, x)}), {.loss = CrossEntropy{}});
  pretraining.fit(largest, {.epochs = 3, .progress = false});

  const ComputationGraph adapted =
      add_lora(pretraining.graph(), {.patterns = {"body"}, .rank = 4, .alpha = 8});
  Trainer trainer(adapted, {.loss = CrossEntropy{}, .updater = Adam{3e-3}});
  trainer.fit(smallest, {.epochs = 12, .progress = false});
  const ComputationGraph merged = merge_lora(trainer.graph());

  const double before = evaluate_classification(Model(adapted), smallest).accuracy();
  const double after = evaluate_classification(Model(merged), smallest).accuracy();
  std::cout << "training " << adapted.num_trained_parameters() << " parameters beside "
            << merged.num_parameters() << " took the accuracy from " << before << " to " << after
            << '\n';
  return before < 0.1 && after > 0.9 ? 0 : 1;
}
