// A step touches only the rows of a table that its batch looks up.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr int64_t kTableRows = 50'000;

/// Two lookups in one table.
ComputationGraph pairs_of_rows() {
  GraphBuilder g;
  auto a = g.add("table", Embedding{kTableRows, 8}, g.input("a", {"batch", 3}, DType::I64));
  auto b = g.add("again", Embedding{kTableRows, 8}, g.input("b", {"batch"}, DType::I64));
  g.share("again", "table");
  return g.build(
      {g.add("score", [](Value x, Value y) { return sum(sin(sum(x, 1) * y), 1); }, a, b)});
}

Batch some_rows(uint64_t seed) {
  return {{"a", random_classes({16, 3}, 30, seed) * 1000},
          {"b", random_classes({16}, 30, seed + 9) * 1000}};
}

bool touches_whole_table(TrainerOptions options) {
  options.losses = {{"score"}};
  const PlanSummary plan = Trainer(pairs_of_rows(), options).explain(some_rows(0));
  return plan.arena_bytes >= kTableRows * 8 || count_steps(plan, "merge_rows") == 0;
}

TEST(LargeTable, CostsByTheBatchWhereverThatIsExact) {
  EXPECT_FALSE(touches_whole_table({.updater = Sgd{}, .clip_norm = 1}));
  EXPECT_FALSE(touches_whole_table({.updater = AdaGrad{}}));
  EXPECT_FALSE(touches_whole_table({.updater = LazyAdam{.weight_decay = 0.1}}));
  EXPECT_FALSE(touches_whole_table({.groups = {{.patterns = {"table.*"}, .updater = Sgd{}}}}));
  EXPECT_TRUE(touches_whole_table({.updater = Adam{}}));
  EXPECT_TRUE(touches_whole_table({.updater = Sgd{.momentum = 0.9}}));
  EXPECT_TRUE(touches_whole_table({.updater = Sgd{.weight_decay = 0.1}}));
  EXPECT_TRUE(touches_whole_table({.updater = Sgd{}, .l2 = 0.1}));
}

TEST(LargeTable, RepeatedRowsCountOnceInTheNormAndGetTheirWholeGradient) {
  Trainer trainer(pairs_of_rows(), {.losses = {{"score"}}, .updater = Sgd{2}, .clip_norm = 0.25});
  const NdArray<float> gradient(trainer.gradients(some_rows(1)).parameters.at("table.weight"));
  const float norm = std::sqrt(sum(square(gradient)));
  ASSERT_GT(norm, 0.25);
  trainer.step(some_rows(1));
  EXPECT_EQ(
      difference(trainer.graph().weight("table.weight"),
                 pairs_of_rows().weight("table.weight") - Tensor(gradient) * (2 * 0.25 / norm)),
      "");
}

TEST(LargeTable, LazyAdamIsTheSameWhenGradientsAreAccumulated) {
  Trainer whole(pairs_of_rows(), {.losses = {{"score"}}, .updater = LazyAdam{0.01}});
  Trainer halves(pairs_of_rows(),
                 {.losses = {{"score"}}, .updater = LazyAdam{0.01}, .accumulate = 2});
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const Dataset data(some_rows(seed));
    whole.fit(data, {.batch_size = 16, .shuffle = false, .progress = false});
    halves.fit(data, {.batch_size = 8, .shuffle = false, .progress = false});
  }
  EXPECT_EQ(difference(whole.graph().weights(), halves.graph().weights(), 1e-4), "");
}

TEST(LargeTable, ABadIndexChangesNothing) {
  Trainer trainer(pairs_of_rows(), {.losses = {{"score"}}, .updater = Sgd{1}});
  Batch batch = some_rows(0);
  batch.inputs.set("b", batch.inputs.at("b") + kTableRows - 20'000);
  EXPECT_THROW(trainer.step(batch), OutOfRange);
  EXPECT_EQ(difference(trainer.graph().weights(), pairs_of_rows().weights(), 0), "");
}

}  // namespace
}  // namespace weft::test
