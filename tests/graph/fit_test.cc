// The training loop: batches, listeners, stopping and resuming.
#include <cmath>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ComputationGraph identity() {
  GraphBuilder g;
  return g.build({g.add("y", Scale{1}, g.input("x", {"batch", 1}))});
}

ComputationGraph classifier(int64_t width = 16) {
  GraphBuilder g;
  auto x = g.add("hidden", Dense{width}, g.input("x", {"batch", 2}));
  x = g.add("drop", Dropout{0.1}, g.add("norm", BatchNorm{Activation::Relu}, x));
  return g.build({g.add("logits", Dense{2}, x)});
}

/// Points around (5, 5), in class 1 if their coordinates lie on the same side of it.
Dataset quadrants(int64_t rows, uint64_t seed = 0) {
  const Tensor points = random_floats({rows, 2}, seed, 4, 6);
  Tensor classes = Tensor::zeros(DType::U8, {rows});
  for (int64_t i = 0; i < rows; ++i) {
    classes.mutable_values<uint8_t>()[i] =
        (points.values<float>()[2 * i] > 5) == (points.values<float>()[2 * i + 1] > 5) ? 1 : 0;
  }
  return {points, classes};
}

/// Remembers what it was asked for.
struct RecordingSource : DataSource {
  int64_t size() const override { return 10; }
  Batch read(std::span<const int64_t> rows, const Random&) const override {
    order.insert(order.end(), rows.begin(), rows.end());
    threads.insert(std::this_thread::get_id());
    const Tensor zeros = Tensor::zeros(DType::F32, {std::ssize(rows), 1});
    return {zeros, zeros};
  }

  mutable std::vector<int64_t> order;
  mutable std::set<std::thread::id> threads;
};

TEST(Fit, LearnsAProblemThatIsNotLinear) {
  Trainer trainer(classifier(),
                  {.loss = CrossEntropy{}, .updater = AdamW{0.05}, .schedule = OneCycle{}});
  const FitResult result = trainer.fit(quadrants(1000), {.epochs = 20, .progress = false});
  EXPECT_EQ(result.end, FitResult::End::Finished);
  EXPECT_EQ(trainer.num_steps(), 20 * 32);
  EXPECT_GT(evaluate_classification(Model(trainer.graph()), quadrants(500, 1)).accuracy(), 0.9);
}

TEST(Fit, CountsEveryRowOfAShortBatch) {
  const Tensor losses = floats({5, 1}, {1, 1, 1, 1, 6});
  const Tensor zeros = Tensor::zeros(DType::F32, {5});
  Trainer trainer(identity(), {.loss = MeanAbsoluteError{}});
  EXPECT_EQ(
      trainer.fit(Dataset(losses, zeros), {.batch_size = 4, .shuffle = false, .progress = false})
          .epochs[0]
          .loss,
      2);
  EXPECT_EQ(trainer.evaluate(Dataset(losses, zeros), 4), 2);
  trainer.fit(Dataset(losses.rows(0, 3), zeros.rows(0, 3)), {.batch_size = 8, .progress = false});
  EXPECT_EQ(trainer.num_steps(), 2 + 1);
}

TEST(Fit, ShufflesEachEpochAnewAndReadsAhead) {
  const RecordingSource source;
  Trainer(identity(), {.loss = MeanSquaredError{}})
      .fit(source, {.epochs = 2, .batch_size = 4, .progress = false});
  const std::vector first(source.order.begin(), source.order.begin() + 10);
  const std::vector second(source.order.begin() + 10, source.order.end());
  EXPECT_THAT(first, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT(second, testing::UnorderedElementsAreArray(first));
  EXPECT_NE(first, second);
  EXPECT_GT(source.threads.size(), 1);
}

TEST(Fit, NamesTheRowOfABadLabelInTheWholeData) {
  Tensor labels = Tensor::zeros(DType::I32, {100});
  labels.mutable_values<int32_t>()[73] = 2;
  Trainer trainer(classifier(), {.loss = CrossEntropy{}});
  EXPECT_THAT(
      refusal([&] { trainer.fit(Dataset(random_floats({100, 2}), labels), {.progress = false}); }),
      HasSubstr("row 73: label 2 is outside 0..1"));
  EXPECT_THAT(refusal([&] { Dataset(random_floats({99, 2}), labels); }),
              HasSubstr("differ in their number of rows"));
}

TEST(Fit, ReportsLossAndPaceOnStderr) {
  const Dataset data = quadrants(64);
  testing::internal::CaptureStderr();
  Trainer(classifier(), {.loss = CrossEntropy{}}).fit(data, {.epochs = 2, .validation = &data});
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex(
                  "epoch 1/2  loss [0-9.]+  validation loss [0-9.]+  accuracy [0-9.]+%  [0-9]+ "
                  "rows/s  [0-9:]+ left\nepoch 2/2"));
}

TEST(Fit, EarlyStoppingEndsWithTheBestWeights) {
  // Each epoch raises the bias by 1, on its way past the validation's target of 3.
  GraphBuilder g;
  ComputationGraph graph = g.build({g.add("y", Dense{1}, g.input("x", {"batch", 1}))});
  graph.set_weight("y.bias", floats({1}, {0}));
  const Dataset validation(floats({1, 1}, {0}), floats({1}, {3}));
  Trainer trainer(graph, {.loss = MeanAbsoluteError{}, .updater = Sgd{1}});
  const FitResult result = trainer.fit(Dataset(floats({1, 1}, {0}), floats({1}, {100})),
                                       {.epochs = 50,
                                        .validation = &validation,
                                        .early_stopping = EarlyStopping{2},
                                        .progress = false});
  EXPECT_EQ(result.end, FitResult::End::StoppedEarly);
  std::vector<double> losses;
  losses.reserve(result.epochs.size());
  for (const EpochReport& epoch : result.epochs) losses.push_back(*epoch.validation_loss);
  EXPECT_THAT(losses, ElementsAre(2, 1, 0, 1, 2));
  EXPECT_EQ(trainer.graph().weight("y.bias").item<float>(), 3);
}

TrainerOptions resumable() {
  return {.loss = CrossEntropy{},
          .updater = Adam{0.3},
          .schedule = StepDecay{4, 0.5},
          .accumulate = 2,
          .seed = 7};
}

/// Trains for 4 epochs of 5 batches, or until `batches` are done.
FitResult train(Trainer& trainer, int batches = -1) {
  const Dataset validation = quadrants(20, 1);
  const Listener stopper{.on_step = [&](Trainer& running, const StepReport&) {
    if (--batches == 0) running.cancel();
  }};
  return trainer.fit(quadrants(37), {.epochs = 4,
                                     .batch_size = 8,
                                     .validation = &validation,
                                     .early_stopping = EarlyStopping{2},
                                     .listeners = {stopper},
                                     .progress = false});
}

TEST(Resume, FromAnyBatchEndsWithTheBitsOfAnUnbrokenRun) {
  Trainer unbroken(classifier(), resumable());
  train(unbroken);
  for (int batches = 1; batches < 15; ++batches) {
    Trainer first(classifier(), resumable());
    ASSERT_EQ(train(first, batches).end, FitResult::End::Cancelled);
    TrainerOptions other_seed = resumable();
    other_seed.seed = 8;
    Trainer second(classifier(), other_seed);
    second.restore(first.state());
    train(second);
    EXPECT_EQ(difference(second.graph().weights(), unbroken.graph().weights(), 0), "") << batches;
    EXPECT_EQ(second.state().values, unbroken.state().values) << batches;
  }
}

/// Runs `body` in a fresh process, on `folder`.
template <typename Body>
void in_new_process(const ScratchFolder& folder, const Body& body) {
  // This style of death test starts the program anew, and repeats the test up to here.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("WEFT_TEST_FOLDER", folder.path().c_str(), 0);
  EXPECT_EXIT(
      {
        body(std::filesystem::path(std::getenv("WEFT_TEST_FOLDER")));
        std::filesystem::remove_all(folder.path());
        std::_Exit(0);
      },
      testing::ExitedWithCode(0), "");
  unsetenv("WEFT_TEST_FOLDER");
}

TEST(Resume, InANewProcessEndsWithTheBitsOfAnUnbrokenRun) {
  const ScratchFolder folder;
  Trainer stopped(classifier(), resumable());
  train(stopped, 8);
  save_checkpoint(stopped.state(), folder / "checkpoint.weft");
  in_new_process(folder, [](const std::filesystem::path& shared) {
    const TrainingState state = load_checkpoint(shared / "checkpoint.weft");
    Trainer resumed(state.graph, resumable());
    resumed.restore(state);
    train(resumed);
    save(resumed.graph(), shared / "resumed.weft");
  });
  Trainer unbroken(classifier(), resumable());
  train(unbroken);
  save(unbroken.graph(), folder / "unbroken.weft");
  EXPECT_TRUE(read_file(folder / "resumed.weft") == read_file(folder / "unbroken.weft"));
}

TEST(BatchNorm, PredictsTheSameInANewProcessWhateverItsBatchMates) {
  const ScratchFolder folder;
  Trainer trainer(classifier(), {.loss = CrossEntropy{}});
  trainer.fit(quadrants(200), {.batch_size = 10, .progress = false});
  save(trainer.graph(), folder / "model.weft");
  const Tensor x = random_floats({6, 2}, 3, 4, 6);
  in_new_process(folder, [&](const std::filesystem::path& shared) {
    save_npy(Model(load(shared / "model.weft")).run(x), shared / "y.npy");
  });
  const Model model(trainer.graph());
  EXPECT_TRUE(identical(load_npy(folder / "y.npy"), model.run(x)));
  EXPECT_EQ(difference(model.run(x.rows(2, 3)), model.run(x).rows(2, 3)), "");
}

TEST(Resume, RefusesAnotherGraphUpdaterOrBatchSize) {
  Trainer stopped(classifier(), resumable());
  train(stopped, 2);
  EXPECT_THAT(
      refusal([&] { Trainer(classifier(5), resumable()).restore(stopped.state()); }),
      testing::ContainsRegex(
          "another graph: it has vertex 'hidden'.*units=16.* where this one has .*units=5"));
  EXPECT_THAT(
      refusal([&] {
        Trainer(classifier(), {.loss = CrossEntropy{}, .accumulate = 2}).restore(stopped.state());
      }),
      HasSubstr("another updater: this one has no use for 'hidden.bias/Adam/mean'"));
  Trainer resumed(classifier(), resumable());
  resumed.restore(stopped.state());
  EXPECT_THAT(refusal([&] { resumed.fit(quadrants(37), {.batch_size = 9}); }),
              HasSubstr("in batches of 8, and cannot go on with 37 in batches of 9"));
}

TEST(ReduceOnPlateau, CutsTheRateAfterItsPatienceAndThenWaitsAgain) {
  const std::vector<double> losses = {5, 4, 4, 4, 4, 4, 3, 3};
  std::vector<double> factors;
  for (size_t epochs = 1; epochs <= losses.size(); ++epochs) {
    factors.push_back(ReduceOnPlateau{
        .factor = 0.5, .patience = 1}({.epoch_losses = std::span(losses).first(epochs)}));
  }
  EXPECT_THAT(factors, ElementsAre(1, 1, 1, 0.5, 0.5, 0.25, 0.25, 0.25));
}

TEST(Fit, StartsAnewWhenTheRunThatWasCutShortCannotBeMeant) {
  const auto epochs_after_three = [](int64_t rows, int64_t epochs) {
    Trainer trainer(classifier(), {.loss = CrossEntropy{}});
    const Listener stopper{.on_epoch = [](Trainer& running, const EpochReport& report) {
      if (report.epoch == 3) running.cancel();
    }};
    trainer.fit(quadrants(20), {.epochs = 10, .listeners = {stopper}, .progress = false});
    return trainer.fit(quadrants(rows), {.epochs = epochs, .progress = false}).epochs.size();
  };
  EXPECT_EQ(epochs_after_three(20, 5), 2);
  EXPECT_EQ(epochs_after_three(30, 5), 5);
  EXPECT_EQ(epochs_after_three(20, 2), 2);
}

TEST(Fit, RefusesToRunInsideItselfOrOnANanValidation) {
  Trainer trainer(identity(), {.loss = MeanSquaredError{}});
  const Dataset data(floats({1, 1}, {1}), floats({1}, {1}));
  const Listener again{.on_step = [&](Trainer& running, const StepReport&) { running.fit(data); }};
  EXPECT_THAT(refusal([&] { trainer.fit(data, {.listeners = {again}, .progress = false}); }),
              HasSubstr("while it runs"));
  const Dataset spoiled(floats({1, 1}, {NAN}), floats({1}, {1}));
  EXPECT_THAT(
      refusal<NotFinite>([&] { trainer.fit(data, {.validation = &spoiled, .progress = false}); }),
      HasSubstr("the validation loss"));
}

TEST(Evaluate, AveragesEachLossOverItsOwnTerms) {
  // The logits are equal, so each of the two labelled rows costs log 2. The errors are 1, 2, 3, 6.
  GraphBuilder g;
  g.add("class", Merge{}, g.add("value", Scale{1}, g.input("x", {"batch", 1})), "value");
  Trainer trainer(
      g.build({"class", "value"}),
      {.losses = {{"class", CrossEntropy{.ignored_label = -1}}, {"value", MeanAbsoluteError{}}}});
  const Dataset data(
      {{"x", floats({4, 1}, {1, 2, 3, 6})}},
      {{"class", integers({4}, {-1, -1, 0, 1})}, {"value", floats({4}, {0, 0, 0, 0})}});
  for (const int64_t batch_size : {1, 2, 4})
    EXPECT_NEAR(trainer.evaluate(data, batch_size), std::log(2) + 3, 1e-6);
  EXPECT_EQ(evaluate_classification(Model(trainer.graph()), data,
                                    {.output = "class", .ignored_label = -1})
                .accuracy(),
            0.5);
}

}  // namespace
}  // namespace weft::test
