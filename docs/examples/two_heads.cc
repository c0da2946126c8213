// Two inputs pass through one shared encoder. One head says which of the two points lies further
// from the origin, and the other estimates the distance between them.
#include <array>
#include <cmath>
#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

std::string encoder(GraphBuilder& g, const std::string& x) {
  const Dense layer{.units = 32, .activation = Activation::Gelu};
  return g.add("second", layer, g.add("first", layer, x));
}

/// Makes up each example when it is asked for.
class PointPairs : public DataSource {
 public:
  PointPairs(int64_t count, uint64_t seed) : count_(count), points_(seed) {}

  int64_t size() const override { return count_; }

  Batch read(std::span<const int64_t> rows, const Random& /*for augmentation*/) const override {
    std::vector<float> left;
    std::vector<float> right;
    std::vector<float> distance;
    std::vector<int> further;
    for (const int64_t row : rows) {
      std::array<float, 4> p{};
      points_.fork(row).fill_uniform(p, -1, 1);
      left.insert(left.end(), {p[0], p[1]});
      right.insert(right.end(), {p[2], p[3]});
      distance.push_back(std::hypot(p[0] - p[2], p[1] - p[3]));
      further.push_back(std::hypot(p[0], p[1]) < std::hypot(p[2], p[3]) ? 1 : 0);
    }
    const int64_t count = std::ssize(rows);
    return {
        {{"left", Tensor::of({count, 2}, left)}, {"right", Tensor::of({count, 2}, right)}},
        {{"further", Tensor::of({count}, further)}, {"distance", Tensor::of({count}, distance)}}};
  }

 private:
  int64_t count_;
  Random points_;
};

}  // namespace

int main() {
  GraphBuilder g;
  auto a = g.block("a", encoder, g.input("left", {"batch", 2}));
  auto b = g.block("b", encoder, g.input("right", {"batch", 2}));
  g.share("b", "a");
  auto both = g.add("mix", Dense{32, Activation::Relu}, g.add("both", Merge{}, a, b));
  const ComputationGraph graph =
      g.build({g.add("further", Dense{2}, both), g.add("distance", Dense{1}, both)});

  Trainer trainer(graph, {.losses = {{.output = "further", .loss = CrossEntropy{}},
                                     {.output = "distance", .loss = Huber{}, .weight = 5}},
                          .updater = AdamW{.learning_rate = 1e-2},
                          .schedule = WarmUp{.steps = 50, .then = CosineDecay{}},
                          .groups = {{.patterns = {"*.bias"}, .weight_decay = 0}},
                          .clip_norm = 1});
  const PointPairs validation(500, 2);
  trainer.fit(PointPairs(2000, 1), {.epochs = 12,
                                    .validation = &validation,
                                    .early_stopping = EarlyStopping{.patience = 4},
                                    .listeners = {checkpoint_listener("pairs.weft")}});

  const double loss = trainer.evaluate(validation);
  std::cout << graph.summary() << "validation loss " << loss << '\n';
  return loss < 0.25 ? 0 : 1;
}
