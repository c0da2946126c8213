// Tests that three ranks run together, and all pass.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/distributed/ranks/networks.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Rules : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(join_cluster().size, 3); }

  /// Why a fit is refused.
  static std::string objection(const ComputationGraph& graph, const TrainerOptions& options,
                               const Batch& data, int64_t epochs = 1) {
    return refusal([&] { Trainer(graph, options).fit(Dataset(data), {.epochs = epochs}); });
  }

  const int rank_ = join_cluster().rank;
  Trainer trainer_{mlp(), with_momentum()};
};

/// Calls `on_read` with what it is asked for.
struct Watched final : DataSource {
  int64_t size() const override { return 10; }
  Batch read(std::span<const int64_t> rows, const Random& random) const override {
    if (on_read) on_read(rows, random);
    return Dataset(points(size())).read(rows, random);
  }

  std::function<void(std::span<const int64_t>, const Random&)> on_read;
};

TEST_F(Rules, EachRankReadsItsShareWithItsOwnRandomNumbers) {
  Watched data;
  std::vector<int64_t> read;
  uint64_t key = 0;
  data.on_read = [&](std::span<const int64_t> rows, const Random& random) {
    read.insert(read.end(), rows.begin(), rows.end());
    key = random.key();
  };
  trainer_.fit(data, {.batch_size = 8, .shuffle = false, .progress = false});
  // After the check that the ranks have the same data come 3, 3 and 2 rows, and then 1, 1 and 0.
  const std::vector<int64_t> shares[] = {{0, 1, 2, 8}, {3, 4, 5, 9}, {6, 7}};
  EXPECT_EQ(std::vector(read.begin() + data.size(), read.end()), shares[rank_]);
  const Random last_batch = Random(0).fork("epochs").fork(0).fork(1);
  EXPECT_EQ(key == last_batch.key(), rank_ == 0);
}

TEST_F(Rules, BatchNormUsesEachShareAndItsStatisticsAreAveragedByRows) {
  GraphBuilder g;
  const auto norm = g.add("norm", BatchNorm{.momentum = 0.5}, g.input("x", {"batch", 1}));
  Trainer trainer(g.build({norm}), {.loss = MeanSquaredError{}});
  // The shares have the means 2, 12 and 23, and the unbiased variances 1, 8 and 18.
  const Tensor x = floats({7, 1}, {1, 2, 3, 10, 14, 20, 26});
  EXPECT_NEAR(trainer.step(x, Tensor::zeros(DType::F32, {7, 1})), 1, 1e-4);
  const ComputationGraph graph = trainer.graph();
  EXPECT_NEAR(graph.weight("norm.running_mean").item<float>(), 0.5 * (6 + 24 + 46) / 7, 1e-5);
  EXPECT_NEAR(graph.weight("norm.running_var").item<float>(), 0.5 + 0.5 * (3 + 16 + 36) / 7, 1e-5);
}

TEST_F(Rules, NanInOneShareStopsTheStepOnAllRanks) {
  Tensor x = random_floats({6, 4});
  x.mutable_values<float>()[5 * 4] = NAN;
  EXPECT_EQ(refusal<NotFinite>([&] { trainer_.step(x, random_classes({6}, 3)); }),
            "the loss is NaN or infinite, since input 'x' holds nan in row 5 on rank 2; this step "
            "has changed nothing");
  EXPECT_EQ(difference(trainer_.graph().weights(), mlp().weights(), 0), "");
  EXPECT_TRUE(std::isfinite(trainer_.step(points(6))));
}

TEST_F(Rules, ABadLabelInOneShareIsThrownOnAllRanks) {
  EXPECT_THAT(
      refusal<OutOfRange>([&] { trainer_.step(random_floats({3, 4}), integers({3}, {0, 7, 1})); }),
      AllOf(testing::StartsWith("rank 1: "), HasSubstr("row 1"), HasSubstr("label 7")));
  EXPECT_EQ(difference(trainer_.graph().weights(), mlp().weights(), 0), "");
  EXPECT_TRUE(std::isfinite(trainer_.step(points(6))));
}

TEST_F(Rules, ErrorsOfOneRanksSourceOrListenerAreThrownOnAllRanks) {
  Watched data;
  const Listener spoiler = {.on_epoch = [&](Trainer&, const EpochReport&) {
    if (rank_ == 2) data.on_read = [](auto, auto) { throw FormatError("7.png is cut short"); };
  }};
  const auto fit = [&](const Listener& listener) {
    trainer_.fit(data, {.epochs = 2, .listeners = {listener}, .progress = false});
  };
  EXPECT_EQ(refusal<FormatError>([&] { fit(spoiler); }), "rank 2: 7.png is cut short");

  data.on_read = {};
  const Listener thrower = {.on_step = [&](Trainer& trainer, const StepReport&) {
    if (rank_ == 0) throw std::runtime_error("no more");
    save(trainer.graph(), "never.weft");  // The others wait here for rank 0.
  }};
  EXPECT_EQ(refusal<Error>([&] { fit(thrower); }), "rank 0: no more");
}

TEST_F(Rules, RanksThatDisagreeAreRefused) {
  const bool is_odd = rank_ == 2;
  EXPECT_THAT(objection(mlp(0, is_odd ? 9 : 8), with_momentum(), points(6)),
              testing::ContainsRegex("disagree on the model: rank 0 has vertex 'hidden'.*8.*, but "
                                     "rank 2 has vertex 'hidden'.*9"));
  EXPECT_EQ(objection(mlp(), with_momentum(), points(is_odd ? 7 : 6)),
            "the ranks disagree on the training data: rank 0 has 6 examples, but rank 2 has 7 "
            "examples");
  Tensor x = random_floats({1000, 4});
  if (is_odd) x.mutable_values<float>()[3001] = 0;
  EXPECT_THAT(objection(mlp(), with_momentum(), {x, random_classes({1000}, 3)}),
              HasSubstr("the training data: rank 0 has examples with the checksum"));
  EXPECT_THAT(objection(mlp(), with_momentum(), points(6), is_odd ? 3 : 2),
              HasSubstr("2 epochs, but rank 2 has 3 epochs"));
  EXPECT_THAT(objection(mlp(), {.loss = CrossEntropy{}, .updater = Sgd{0.1, is_odd ? 0.8 : 0.9}},
                        points(6)),
              HasSubstr("disagree on the trainer's options"));
  EXPECT_THAT(refusal([&] { trainer_.step(points(6, rank_)); }), HasSubstr("the whole batch"));

  const TrainingState fresh = trainer_.state();
  trainer_.step(points(6));
  if (is_odd) trainer_.restore(fresh);
  EXPECT_THAT(refusal([&] { trainer_.step(points(6)); }),
              HasSubstr("rank 0 has 1 updates behind it, but rank 2 has 0"));
}

TEST_F(Rules, ASourceWithRandomNumbersOfItsOwnIsAccepted) {
  struct Noisy final : DataSource {
    int64_t size() const override { return 6; }
    Batch read(std::span<const int64_t> rows, const Random&) const override {
      return points(std::ssize(rows), ++seed);
    }
    mutable uint64_t seed = uint64_t{1000} * join_cluster().rank;
  };
  EXPECT_EQ(trainer_.fit(Noisy(), {.progress = false}).end, FitResult::End::Finished);
}

TEST_F(Rules, CancellingOneRankStopsAllAfterTheSameBatch) {
  const Listener listener = {.on_step = [&](Trainer& trainer, const StepReport& report) {
    if (rank_ == 1 && report.step == 2) trainer.cancel();
  }};
  const FitResult result = trainer_.fit(
      Dataset(points(30)), {.batch_size = 3, .listeners = {listener}, .progress = false});
  EXPECT_EQ(result.end, FitResult::End::Cancelled);
  EXPECT_EQ(trainer_.num_steps(), 2);
}

TEST_F(Rules, RankZeroWritesAndTheOthersCanThenRead) {
  for (const std::string name : {"shared.weft", "shared.onnx"}) {
    if (rank_ == 0) save(mlp(7), "guarded-" + name);
    trainer_.step(points(3));
    save(mlp(rank_), name);
    EXPECT_EQ(difference(load(name).weights(), mlp(0).weights(), 0), "");
  }
  EXPECT_THAT(refusal<IoError>([] { save(mlp(), "absent/model.weft"); }),
              HasSubstr(rank_ == 0 ? "absent" : "rank 0 could not write"));
}

}  // namespace
}  // namespace weft::test
