#include <thread>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Model two_by_two() {
  GraphBuilder g;
  g.input("a", {"batch", 2});
  g.input("b", {"batch", 2});
  g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, "a", "b");
  g.add("difference", ElementWiseVertex{ElementWiseVertex::Op::Subtract}, "a", "b");
  return Model(g.build({"sum", "difference", "a"}));
}

ComputationGraph any_size_network() {
  GraphBuilder g;
  auto x = g.add("conv", Conv2d{.channels = 8, .kernel = 3, .activation = Activation::Relu},
                 g.input("image", {"batch", 2, "height", "width"}));
  return g.build({g.add("logits", Dense{3}, g.add("pool", GlobalAveragePool{}, x))});
}

TEST(Model, TakesAndGivesTensorsByName) {
  const Tensor strided = floats({2, 2}, {1, 3, 2, 4}).transpose({1, 0});
  const NamedTensors outputs =
      two_by_two().run({{"b", floats({2, 2}, {10, 20, 30, 40}).cast(DType::F64)}, {"a", strided}});
  EXPECT_THAT(outputs.names(), ElementsAre("sum", "difference", "a"));
  EXPECT_THAT(outputs.at("sum").to_vector<float>(), ElementsAre(11, 22, 33, 44));
  EXPECT_THAT(outputs.at("difference").to_vector<float>(), ElementsAre(-9, -18, -27, -36));
  EXPECT_THAT(outputs.at("a").to_vector<float>(), ElementsAre(1, 2, 3, 4));
}

TEST(Model, RefusesInputsThatDoNotSuitIt) {
  const Model model = two_by_two();
  const Tensor good = random_floats({3, 2});
  const auto with_b = [&](const Tensor& b) {
    return refusal([&] { model.run({{"a", good}, {"b", b}}); });
  };
  EXPECT_EQ(with_b(random_floats({3, 5})),
            "input 'b' is f32[3,5], but the graph takes f32[batch,2]");
  EXPECT_EQ(with_b(random_floats({1, 2})),
            "the size 'batch' is 3 in input 'a', but 1 in input 'b'");
  EXPECT_THAT(with_b(Tensor::zeros(DType::U8, {3, 2})),
              HasSubstr("is u8[3,2], but the graph takes f32[batch,2]; convert it"));
  EXPECT_EQ(refusal([&] { model.run({{"a", good}}); }), "the input 'b' is missing");
  EXPECT_EQ(refusal([&] { model.run({{"a", good}, {"c", good}}); }),
            "there is no input 'c' among 'a', 'b'");
  EXPECT_EQ(refusal([&] { model.run(good); }), "give each input by its name: 'a', 'b'");
}

TEST(Model, NamesTheVertexThatAnInputIsTooSmallFor) {
  EXPECT_THAT(
      refusal([] { Model(any_size_network()).run(random_floats({1, 2, 2, 9})); }),
      HasSubstr("vertex 'conv' (Conv2d): convolution: a window of 3 cells does not fit into 2"));
}

TEST(Model, GivesNoRowsForNoRows) {
  EXPECT_EQ(Model(any_size_network()).run(Tensor::zeros(DType::F32, {0, 2, 5, 5})).shape(),
            (Shape{0, 3}));
}

TEST(Model, CompilesEachShapeOnceAndDropsTheLeastRecentlyUsedPlan) {
  int compilations = 0;
  const auto count = [&](std::string_view pass, const std::string&) {
    compilations += pass == "simplify" ? 1 : 0;
  };
  const Model model(any_size_network(), {.max_plans = 2, .compile = {.dump = count}});
  const auto total_after = [&](std::initializer_list<int64_t> sizes) {
    for (const int64_t size : sizes) model.run(random_floats({1, 2, size, size}));
    return compilations;
  };
  EXPECT_EQ(total_after({4, 5, 5, 4}), 2);
  EXPECT_EQ(total_after({6, 4}), 3);
  EXPECT_EQ(total_after({5}), 4);
}

TEST(Model, GivesEachOfManyThreadsItsOwnResults) {
  constexpr int kThreads = 8;
  constexpr int kCalls = 1000;
  constexpr int kInputs = 5;
  const auto input = [](int thread, int call) {
    return random_floats({1 + (thread + call % kInputs) % 4, 2, 5, 5},
                         thread * kInputs + call % kInputs);
  };
  const Model shared(any_size_network(), {.threads = 1, .max_plans = 4});
  std::vector<std::vector<Tensor>> results(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (int call = 0; call < kCalls; ++call)
          results[thread].push_back(shared.run(input(thread, call)));
      });
    }
  }
  const Model serial(any_size_network(), {.threads = 1});
  for (int thread = 0; thread < kThreads; ++thread) {
    for (int call = 0; call < kCalls; ++call)
      ASSERT_TRUE(identical(results[thread][call], serial.run(input(thread, call))));
  }
}

TEST(Model, NamesTheRowOfAnEmbeddingIndexOutOfRange) {
  EXPECT_EQ(refusal<OutOfRange>([] { run(Embedding{4, 2}, {integers({2, 2}, {0, 3, 1, 4})}); }),
            "vertex 'v' (Embedding), row 1: index 4 is outside 0..3");
}

}  // namespace
}  // namespace weft::test
