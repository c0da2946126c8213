// Predicting from a Trainer, and sampling.
#include <gmock/gmock.h>

#include "bench/models.h"
#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

TEST(Predict, FollowsTheWeightsWithoutCompilingAgain) {
  int listings = 0;
  TrainerOptions options = {.loss = CrossEntropy{}, .updater = Adam{0.05}};
  options.compile.dump = [&](std::string_view, const std::string&) { ++listings; };
  Trainer trainer(bench::resnet20(), options);
  const Batch batch(random_floats({2, 3, 32, 32}), random_classes({2}, 10));
  const Tensor x = random_floats({1, 3, 32, 32}, 1);
  const Tensor before = trainer.predict(x);
  trainer.step(batch);
  listings = 0;
  trainer.set_learning_rate(0.001);
  trainer.step(batch);
  const Tensor after = trainer.predict(x);
  EXPECT_EQ(listings, 0);
  EXPECT_NE(difference(after, before, 0.01), "");
  EXPECT_EQ(difference(after, Model(trainer.graph()).run(x), 1e-4), "");
}

TEST(Predict, TheRateThatIsSetScalesGroupsAndSchedule) {
  const Tensor x = floats({1, 1}, {1});
  const ComputationGraph graph =
      graph_of(Dense{.units = 1, .initializer = Initializer::constant(0)}, {x});
  Trainer trainer(graph, {.loss = Upstream{},
                          .updater = Sgd{1},
                          .schedule = [](const Progress&) { return 0.5; },
                          .groups = {{.patterns = {"*.bias"}, .learning_rate = 2}}});
  trainer.set_learning_rate(0.25);
  EXPECT_EQ(trainer.learning_rate(), 0.125);
  trainer.step(x, x);
  EXPECT_EQ(trainer.graph().weight("v.weight").item<float>(), -0.125);
  EXPECT_EQ(trainer.graph().weight("v.bias").item<float>(), -0.25);
}

TEST(Sampling, NormalNumbersHaveTheirMomentsAndDifferAtEachCall) {
  const Tensor x = Tensor::zeros(DType::F32, {100'000});
  const Model model(graph_of(
      [](VertexContext& context, Value like) { return context.random_normal(sizes_of(like)); },
      {x}));
  const NdArray<float> drawn(model.run(x));
  // Five standard errors.
  EXPECT_NEAR(mean(drawn), 0, 0.016);
  EXPECT_NEAR(variance(drawn), 1, 0.023);
  EXPECT_NEAR(mean(abs(drawn) > 1.959964), 0.05, 0.0035);
  EXPECT_NEAR(mean(drawn * NdArray<float>(model.run(x))), 0, 0.016);
}

TEST(Sampling, CategoriesFollowTheirChancesAndAResumedRunRepeatsThem) {
  Tensor logits = Tensor::uninitialized(DType::F32, {50'000, 4});
  logits.copy_from(log(vector_of({0.0F, 1.0F, 3.0F, 6.0F})));
  const auto draw = [](VertexContext& context, Value x) {
    return one_hot(context.random_category(x), 4);
  };
  const ComputationGraph graph = graph_of(draw, {logits});
  Trainer trainer(graph, {.loss = MeanSquaredError{}});
  const Tensor first = trainer.predict(logits);
  EXPECT_EQ(difference(mean(first, 0), floats({4}, {0, 0.1, 0.3, 0.6}), 0.018), "");
  EXPECT_EQ(mean(first, 0).to_vector<float>()[0], 0);
  EXPECT_FALSE(identical(trainer.predict(logits), first));

  trainer.step(logits, first);
  Trainer resumed(graph, {.loss = MeanSquaredError{}});
  resumed.restore(trainer.state());
  EXPECT_TRUE(identical(resumed.predict(logits), trainer.predict(logits)));
}

TEST(Sampling, OneHotRefusesAClassThatIsNotThere) {
  EXPECT_THAT(refusal<OutOfRange>(
                  [] { run([](Value x) { return one_hot(x, 3); }, {integers({2}, {0, 3})}); }),
              HasSubstr("class 3 is outside 0..2"));
}

}  // namespace
}  // namespace weft::test
