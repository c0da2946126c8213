// Edits, limits and measures that must not go wrong in silence.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/core/system/memory_limit.h"
#include "weft/ops/structure.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

ComputationGraph two_dense_layers(const Metadata& metadata = {}) {
  GraphBuilder g;
  const auto hidden = g.add("hidden", Dense{.units = 3}, g.input("x", {"batch", 2}));
  return g.build({g.add("y", Dense{.units = 1}, hidden)}, {.metadata = metadata});
}

TEST(Freezing, APatternForParametersThawsAllThatMatch) {
  ComputationGraph graph = two_dense_layers();
  graph.freeze();
  graph.unfreeze("*.bias");
  const ScratchFolder folder;
  save(graph, folder / "m.weft");
  Trainer trainer(load(folder / "m.weft"), {.loss = MeanSquaredError{}});
  EXPECT_THAT(trainer.gradients({random_floats({4, 2}), random_floats({4, 1})}).parameters.names(),
              testing::UnorderedElementsAre("hidden.bias", "y.bias"));
  graph.unfreeze();
  graph.freeze("y.weight");
  EXPECT_EQ(graph.num_trained_parameters(), 2 * 3 + 3 + 1);
}

TEST(StoredPreprocessing, GoesWithThePartThatItWasFor) {
  const ComputationGraph graph =
      two_dense_layers({.table = TablePreprocessing{
                            .columns = {{"a"}, {"b"}}, .target = "price", .target_mean = 5}});
  const TablePreprocessing cut = *graph.with_outputs({"hidden"}).metadata().table;
  EXPECT_EQ(cut, (TablePreprocessing{.columns = {{"a"}, {"b"}}}));
  EXPECT_EQ(replace_head(graph, {.units = 2}).graph.metadata().table->target_mean, 0);

  GraphBuilder g(graph);
  EXPECT_EQ(g.build({g.add("same", ActivationVertex{}, "y")}).metadata(), graph.metadata());
  g.remove("x");
  g.add("x", Dense{.units = 2}, g.input("other", {"batch", 7}));
  EXPECT_FALSE(g.build({"y"}).metadata().table);
}

TEST(Accumulation, OfTwoMaskedLossesMatchesOneBatch) {
  GraphBuilder g;
  const auto x =
      g.add("masked", Masked{}, g.input("x", {"batch", 10, 2}), g.input("mask", {"batch", 10}));
  const ComputationGraph graph =
      g.build({g.add("steps", Dense{.units = 1}, x),
               g.add("whole", Dense{.units = 1}, g.add("pool", GlobalAveragePool{}, x))});
  Tensor mask = Tensor::full(DType::F32, {2, 10}, 1);
  std::ranges::fill(mask.mutable_values<float>().last(9), 0);
  const auto rows = [&](int64_t begin, int64_t end) {
    return Batch(
        {{"x", random_floats({2, 10, 2}).rows(begin, end)}, {"mask", mask.rows(begin, end)}},
        {{"steps", random_floats({2, 10, 1}, 1, -9, 9).rows(begin, end)},
         {"whole", random_floats({2, 1}, 2).rows(begin, end)}});
  };
  TrainerOptions options = {
      .losses = {{"steps", MeanSquaredError{}}, {"whole", MeanSquaredError{}}},
      .updater = Sgd{.learning_rate = 0.5}};
  Trainer at_once(graph, options);
  at_once.step(rows(0, 2));
  options.accumulate = 2;
  Trainer in_parts(graph, options);
  in_parts.step(rows(0, 1));
  in_parts.step(rows(1, 2));
  EXPECT_EQ(difference(in_parts.graph().weights(), at_once.graph().weights()), "");
}

TEST(MemoryLimit, RefusesAPlanBeforeItAllocates) {
  const auto spread = [](int64_t side) {
    return graph_of(Formula{[=](Inputs v) { return broadcast_to(v[0], {side, side}); }},
                    {floats({1}, {1})});
  };
  EXPECT_THAT(refusal<Error>([&] { Model(spread(10'000'000)).run(floats({1}, {1})); }),
              HasSubstr("the process may have"));
  // 1024 * 1024 floats take 4 MiB.
  EXPECT_THAT(refusal<Error>([&] {
                Model(spread(1024), {.compile = {.max_memory = 1 << 20}}).run(floats({1}, {1}));
              }),
              HasSubstr("need 4.0 MiB, but `.max_memory` is 1.0 MiB"));
}

TEST(MemoryLimit, IsThatOfTheTightestGroup) {
  const ScratchFolder root;
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/a/b");
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_EQ(internal::cgroup_memory_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/a/memory.max", "4096\n");
  EXPECT_EQ(internal::cgroup_memory_limit(root.path()), 4096);
}

TEST(ClassificationMetrics, KeepsItsAreasPastTheScoresThatItHolds) {
  constexpr int64_t kClasses = 1000;
  constexpr int64_t kRows = 3000;
  // Class 0's examples score evenly in 0..2 for it and the others in -1..1. They overlap in a
  // quarter of the pairs, and half of those are in the wrong order: an area of 7/8.
  Tensor scores = Tensor::zeros(DType::F32, {kRows, kClasses});
  Tensor labels = Tensor::zeros(DType::I64, {kRows});
  for (int64_t row = 0; row < kRows; ++row) {
    labels.mutable_values<int64_t>()[row] = row % 2;
    scores.mutable_values<float>()[row * kClasses] = 2.0F * row / kRows - row % 2;
  }
  ClassificationMetrics metrics;
  metrics.add(scores, labels);
  EXPECT_NEAR(metrics.roc_area(0), 0.875, 1e-3);
}

}  // namespace
}  // namespace weft::test
