// Each of these trains for 20 steps or more, and writes what it ends with to TEST.SIZE.RANK.npz.
// training_test.cc compares the files of one, two and three ranks.
#include <gmock/gmock.h>

#include "tests/distributed/ranks/networks.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/recurrent.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/ops/math.h"
#include "weft/serialization/data/npy.h"

namespace weft::test {
namespace {

class Runs : public testing::Test {
 protected:
  void record(const Trainer& trainer, const std::vector<double>& losses) const {
    EXPECT_GE(trainer.num_steps(), 20);
    NamedTensors results = trainer.graph().weights();
    results.set("losses", Tensor::of({std::ssize(losses)}, losses));
    save_npz(results, join_text(testing::UnitTest::GetInstance()->current_test_info()->name(), '.',
                                cluster_.size, '.', cluster_.rank, ".npz"));
  }

  FitResult fit(const ComputationGraph& graph, const TrainerOptions& training,
                const DataSource& data, FitOptions options) const {
    Trainer trainer(graph, training);
    options.progress = false;
    FitResult result = trainer.fit(data, options);
    std::vector<double> losses = {trainer.evaluate(data, 7)};
    for (const EpochReport& epoch : result.epochs)
      losses.insert(losses.end(), {epoch.loss, epoch.validation_loss.value_or(0)});
    record(trainer, losses);
    return result;
  }

  const Cluster cluster_ = join_cluster();
};

// Batches of 7 are uneven among two and three ranks, and the last batch of 1 leaves shares empty.
TEST_F(Runs, UnevenAndEmptyShares) {
  fit(mlp(), with_momentum(), Dataset(points(29)), {.epochs = 4, .batch_size = 7});
}

TEST_F(Runs, RanksThatNeverGetARow) {
  fit(mlp(), with_momentum(), Dataset(points(10)), {.epochs = 2, .batch_size = 1});
}

TEST_F(Runs, RanksThatDrawOtherWeights) {
  fit(mlp(cluster_.rank), with_momentum(), Dataset(points(40)), {.epochs = 4, .batch_size = 8});
}

TEST_F(Runs, AdamWithScheduleAccumulationAndClipping) {
  fit(mlp(),
      {.loss = CrossEntropy{},
       .updater = AdamW{.learning_rate = 1e-2},
       .schedule = CosineDecay{},
       .l2 = 0.01,
       .clip_norm = 0.2,
       .accumulate = 3},
      Dataset(points(22)), {.epochs = 10, .batch_size = 5});
}

TEST_F(Runs, ConvolutionsAndDropoutInSeveralBuckets) {
  GraphBuilder g;
  auto x = g.input("x", {"batch", 2, 8, 8});
  x = g.add("conv1", Conv2d{.channels = 16, .kernel = 3, .activation = Activation::Tanh}, x);
  x = g.add("drop1", Dropout{.rate = 0.2, .whole_channels = true}, x);
  x = g.add("conv2", Conv2d{.channels = 16, .kernel = 3, .activation = Activation::Tanh}, x);
  x = g.add("wide", Dense{400, Activation::Tanh}, g.add("flat", Flatten{}, x));
  x = g.add("y", Dense{3}, g.add("drop2", Dropout{0.5}, x));
  fit(g.build({x}), {.loss = CrossEntropy{}, .updater = Sgd{0.05}},
      Dataset(random_floats({25, 2, 8, 8}), random_classes({25}, 3)),
      {.epochs = 4, .batch_size = 5});
}

TEST_F(Runs, SeveralLossesThatCountDifferentThings) {
  GraphBuilder g;
  const auto hidden = g.add("hidden", Dense{8, Activation::Tanh}, g.input("x", {"batch", 4}));
  // AdamW would shrink the weights of "idle" if a gradient of zero reached them.
  const ComputationGraph graph =
      g.build({g.add("kind", Dense{3}, hidden), g.add("size", Dense{2}, hidden),
               g.add("idle", Dense{1}, hidden)});
  const CrossEntropy weighted{.class_weights = {0.2, 1, 3}, .ignored_label = 1};
  fit(graph,
      {.losses = {{"kind", weighted}, {"size", Huber{}, 0.5}},
       .updater = AdamW{.learning_rate = 1e-2, .weight_decay = 0.1},
       .accumulate = 2},
      Dataset({{"x", random_floats({18, 4})}},
              {{"kind", random_classes({18}, 3)}, {"size", random_floats({18, 2}, 1)}}),
      {.epochs = 7, .batch_size = 4});
}

TEST_F(Runs, ObjectivesWithNoiseAPenaltyAndALazyTable) {
  GraphBuilder g;
  const auto noisy = [](VertexContext& context, Value x) {
    return x + context.random_normal(sizes_of(x));
  };
  const auto code = g.add("code", noisy,
                          g.add("table", Embedding{100, 4}, g.input("ids", {"batch"}, DType::I64)));
  const auto score = g.add("critic", Dense{1, Activation::Tanh}, code);
  const auto penalty = [](Value y, Value x) { return mean(y + square(gradient(y, x))); };
  fit(g.build({score, g.add("penalty", penalty, score, code)}),
      {.objectives = {{"judge", {{"penalty"}}, {"critic"}, Sgd{0.1, 0.5}},
                      {"forge",
                       {{.output = score, .loss = Huber{}, .skips_missing = true}},
                       {"table"},
                       LazyAdam{0.01},
                       2}}},
      Dataset(random_classes({9}, 6), floats({9}, {1, NAN, 0, -1, NAN, NAN, 1, 0, 1})),
      {.epochs = 7, .batch_size = 4});
}

/// Sequences of 1 to 6 steps, padded to the longest that is read.
class Sequences final : public DataSource {
 public:
  int64_t size() const override { return 17; }
  Batch read(std::span<const int64_t> rows, const Random&) const override {
    const auto length = [](int64_t row) { return 1 + row % 6; };
    const int64_t steps = length(std::ranges::max(rows, {}, length));
    Tensor x = Tensor::zeros(DType::F32, {std::ssize(rows), steps, 2});
    Tensor y = Tensor::zeros(DType::F32, {std::ssize(rows), steps, 1});
    Tensor mask = Tensor::zeros(DType::F32, {std::ssize(rows), steps});
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      const int64_t present = length(rows[i]);
      Random(rows[i]).fill_uniform(x.mutable_values<float>().subspan(i * steps * 2, present * 2));
      Random(~rows[i]).fill_uniform(y.mutable_values<float>().subspan(i * steps, present));
      std::ranges::fill(mask.mutable_values<float>().subspan(i * steps, present), 1.0F);
    }
    return {{{"x", x}, {"mask", mask}}, {{"y", y}}};
  }
};

TEST_F(Runs, MaskedSequencesOfUnequalLengthsInPieces) {
  GraphBuilder g;
  const auto x = g.add("masked", Masked{}, g.input("x", {"batch", "time", 2}),
                       g.input("mask", {"batch", "time"}));
  fit(g.build({g.add("y", Dense{1}, g.add("lstm", Lstm{.units = 4}, x))}),
      {.loss = MeanSquaredError{}, .updater = Sgd{0.2, 0.9}, .truncate = 2}, Sequences(),
      {.epochs = 2, .batch_size = 4});
}

TEST_F(Runs, EarlyStopping) {
  const Dataset validation(points(11, 1));  // Its labels have nothing to do with the others.
  const FitResult result = fit(mlp(), with_momentum(), Dataset(points(40)),
                               {.epochs = 100,
                                .batch_size = 5,
                                .validation = &validation,
                                .early_stopping = weft::EarlyStopping{.patience = 3}});
  EXPECT_EQ(result.end, FitResult::End::StoppedEarly);
}

TEST_F(Runs, ALoopOfOnesOwn) {
  Trainer trainer(mlp(), with_momentum());
  std::vector<double> losses;
  for (int step = 0; step < 20; ++step) {
    losses.push_back(trainer.step(points(1 + step % 5, step)));
    if (step == 10 && cluster_.rank == 0) trainer.set_weights({{"y.bias", floats({3}, {1, 2, 3})}});
  }
  record(trainer, losses);
}

}  // namespace
}  // namespace weft::test
