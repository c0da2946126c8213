// Trains on as many ranks as it is started with: `mpirun -n 2 distributed`, or without mpirun.
// It learns the quadrant of a point, and goes on from its checkpoint if it was interrupted.
#include <filesystem>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

Dataset quadrants(int64_t count, uint64_t seed) {
  Tensor points = Tensor::zeros(DType::F32, {count, 2});
  Tensor labels = Tensor::zeros(DType::I64, {count});
  Random(seed).fill_uniform(points.mutable_values<float>(), -1, 1);
  for (int64_t i = 0; i < count; ++i) {
    const std::span<const float> point = points.values<float>().subspan(2 * i, 2);
    labels.mutable_values<int64_t>()[i] = (point[0] > 0 ? 2 : 0) + (point[1] > 0 ? 1 : 0);
  }
  return {points, labels};
}

}  // namespace

int main() {
  const Cluster cluster = join_cluster();  // The added line.

  GraphBuilder g;
  auto hidden = g.add("hidden", Dense{32, Activation::Relu}, g.input("point", {"batch", 2}));
  const ComputationGraph graph = g.build({g.add("logits", Dense{4}, hidden)});

  Trainer trainer(graph, {.loss = CrossEntropy{}, .updater = AdamW{1e-2}});
  if (std::filesystem::exists("quadrants.checkpoint"))
    trainer.restore(load_checkpoint("quadrants.checkpoint"));
  trainer.fit(
      quadrants(4000, 1),
      {.epochs = 4, .batch_size = 64, .listeners = {checkpoint_listener("quadrants.checkpoint")}});
  save(trainer.graph(), "quadrants.weft");

  const double loss = trainer.evaluate(quadrants(1000, 2));
  if (cluster.rank == 0) {
    std::cout << "test loss " << loss << '\n';
    std::filesystem::remove("quadrants.checkpoint");
  }
  return loss < 0.1 ? 0 : 1;
}
