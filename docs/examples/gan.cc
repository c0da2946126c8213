// A Wasserstein GAN with a gradient penalty. It learns to draw points from a cloud around (3, -1).
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

ComputationGraph mlp(int64_t in, int64_t out) {
  GraphBuilder g;
  auto x = g.add("first", Dense{32, Activation::LeakyRelu}, g.input("x", {"batch", in}));
  return g.build({g.add("last", Dense{out}, g.add("second", Dense{32, Activation::LeakyRelu}, x))});
}

Value noise_for(VertexContext& context, Value real) {
  return context.random_normal({size_of(real, 0), 4});
}

Value between(VertexContext& context, Value a, Value b) {
  return a + (b - a) * context.random_uniform({size_of(a, 0), 1});
}

Value critic_loss(Value on_real, Value on_fake, Value on_mix, Value mix) {
  const Value slope = sqrt(sum(square(gradient(on_mix, mix)), 1) + 1e-12);
  return mean(on_fake - on_real) + 0.1 * mean(square(slope - 1));
}

}  // namespace

int main() {
  const Tensor points =
      random_normal({4096, 2}, Random(1), 0, 0.5) + NdArray<float>(Tensor::of<float>({2}, {3, -1}));

  GraphBuilder g;
  auto real = g.input("real", {"batch", 2});
  auto fake = g.add("generator", mlp(4, 2), g.add("noise", noise_for, real));
  auto mix = g.add("mix", between, real, fake);
  const ComputationGraph critic = mlp(2, 1);
  auto on_real = g.add("critic", critic, real);
  auto on_fake = g.add("on_fake", critic, fake);
  auto on_mix = g.add("on_mix", critic, mix);
  g.share("on_fake", "critic");
  g.share("on_mix", "critic");
  auto judging = g.add("judging", critic_loss, on_real, on_fake, on_mix, mix);
  auto fooling = g.add("fooling", [](Value score) { return -mean(score); }, on_fake);

  Trainer trainer(
      g.build({judging, fooling}),
      {.updater = Adam{.learning_rate = 1e-3, .beta1 = 0.5, .beta2 = 0.9},
       .objectives =
           {{.name = "critic", .losses = {{judging}}, .parameters = {"critic"}},
            {.name = "generator", .losses = {{fooling}}, .parameters = {"generator"}, .every = 3}},
       .average_decay = 0.99});
  trainer.fit(Dataset(points), {.epochs = 100, .batch_size = 128, .progress = false});

  const NdArray<float> drawn(Model(trainer.averaged_graph().with_outputs({fake})).run(points));
  const NdArray<float> centre = mean(drawn, 0);
  const NdArray<float> spread = sqrt(variance(drawn, 0));
  std::cout << "centre " << centre << ", deviation " << spread << '\n';
  return max(abs(centre - mean(NdArray<float>(points), 0))) < 0.15 && max(abs(spread - 0.5)) < 0.15
             ? 0
             : 1;
}
