// The packing of the arena, and how long plans and their constants are kept.
#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/core/random.h"
#include "weft/graph/compiler/arena.h"
#include "weft/graph/runtime/constants.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/element_wise.h"
#include "weft/graph/vertices/normalization.h"
#include "weft/graph/vertices/pooling.h"
#include "weft/ops/math.h"

namespace weft::test {
namespace {

using internal::ArenaBlock;

TEST(Arena, NeverOverlapsBlocksThatAreInUseTogether) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    const Random random(seed);
    std::vector<ArenaBlock> blocks(60);
    for (size_t i = 0; i < blocks.size(); ++i) {
      blocks[i] = {static_cast<int64_t>(1 + random.bits(2 * i) % (1 + seed)), i / 2,
                   i / 2 + random.bits(2 * i + 1) % 8};
    }
    const int64_t size = pack_arena(blocks);
    for (const ArenaBlock& one : blocks) {
      ASSERT_LE(one.offset + one.bytes, size);
      for (const ArenaBlock& other : blocks) {
        const bool together = one.first <= other.last && other.first <= one.last;
        const bool overlap = one.offset <= other.offset && other.offset < one.offset + one.bytes;
        ASSERT_FALSE(&one != &other && together && overlap) << seed;
      }
    }
  }
}

TEST(Arena, DoesNotLetASmallBlockSplitTheRoomThatALargeOneNeeds) {
  // In the order of their steps these take 10 + 1 + 20.
  std::vector<ArenaBlock> blocks = {{10, 0, 0}, {1, 0, 1}, {20, 1, 1}};
  EXPECT_EQ(pack_arena(blocks), 21);
}

TEST(Recompute, ShrinksTheArenaAndChangesNoGradient) {
  const auto step = [](const ComputationGraph& graph, const Batch& batch, bool recompute) {
    Trainer trainer(graph, {.loss = CrossEntropy{}, .compile = {.recompute = recompute}});
    return std::pair(trainer.explain(batch).arena_bytes, trainer.gradients(batch).parameters);
  };
  GraphBuilder g;
  auto x = g.input("x", {"batch", 8, 32, 32});
  for (int i = 0; i < 6; ++i) {
    x = g.add(join_text("conv", i), Conv2d{.channels = 8, .kernel = 1}, x);
    const Activation activation = i % 2 == 0 ? Activation::Relu : Activation::HardSwish;
    x = g.add(join_text("norm", i), BatchNorm{.activation = activation}, x);
  }
  const ComputationGraph graph = g.build({g.add("pool", GlobalAveragePool{}, x)});
  const Batch batch(random_floats({16, 8, 32, 32}), random_classes({16}, 8));
  const auto [kept_bytes, expected] = step(graph, batch, false);
  const auto [bytes, gradients] = step(graph, batch, true);
  EXPECT_EQ(difference(gradients, expected), "");
  EXPECT_LT(bytes, kept_bytes * 3 / 4);
}

TEST(Recompute, KeepsTheResultOfEveryOtherResidualBlock) {
  GraphBuilder g;
  auto x = g.input("x", {"batch", 8, 32, 32});
  for (int i = 0; i < 4; ++i) {
    x = g.block(join_text("block", i), [&](GraphBuilder&) {
      auto y = g.add("norm", BatchNorm{}, g.add("conv", Conv2d{.channels = 8, .kernel = 1}, x));
      y = g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, x, y);
      return g.add("relu", ActivationVertex{Activation::Relu}, y);
    });
  }
  const ComputationGraph graph = g.build({g.add("pool", GlobalAveragePool{}, x)});
  const Batch batch(random_floats({16, 8, 32, 32}), random_classes({16}, 8));
  Trainer trainer(graph, {.loss = CrossEntropy{}});
  Trainer keeper(graph, {.loss = CrossEntropy{}, .compile = {.recompute = false}});
  EXPECT_EQ(count_steps(trainer.explain(batch), "batch_norm_again+add+relu"), 2);
  EXPECT_EQ(difference(trainer.gradients(batch).parameters, keeper.gradients(batch).parameters),
            "");
}

TEST(FuseNormGates, LeavesNoGateAndChangesNoGradient) {
  for (const Activation activation : {Activation::Relu, Activation::Relu6}) {
    GraphBuilder g;
    ComputationGraph graph = g.build(
        {g.add("v", BatchNorm{.activation = activation}, g.input("0", {"batch", 19, 5, 5}))});
    // Wide enough for many results to pass 6.
    graph.set_weight("v.weight", random_floats({19}, 1, -9, 9));
    graph.set_weight("v.bias", random_floats({19}, 2));
    const Batch batch(random_floats({3, 19, 5, 5}, 3), random_floats({3, 19, 5, 5}, 4));
    Trainer fused(graph, {.loss = Upstream{}});
    Trainer plain(graph, {.loss = Upstream{}, .compile = {.fuse_epilogues = false}});
    EXPECT_THAT(to_string(plain.explain(batch)), testing::HasSubstr("gate"));
    EXPECT_THAT(to_string(fused.explain(batch)), testing::Not(testing::HasSubstr("gate")));
    EXPECT_EQ(difference(fused.gradients(batch).inputs, plain.gradients(batch).inputs), "");
    EXPECT_EQ(difference(fused.gradients(batch).parameters, plain.gradients(batch).parameters), "");
  }
}

TEST(ConstantCache, KeepsWhatItMakesFromWeightsAndNothingElse) {
  const Tensor weight = random_floats({6, 6}, 1);
  const Tensor other = random_floats({6, 6}, 2);
  internal::FunctionBuilder builder;
  builder.constant(weight);
  internal::ConstantCache cache;
  cache.keep(builder.function());
  const internal::Layout by_columns = internal::Layout::of(weight).with_innermost(0);
  EXPECT_FALSE(std::weak_ptr(cache.arranged(weight, by_columns)).expired());
  const std::weak_ptr dropped = cache.arranged(other, by_columns);
  EXPECT_TRUE(dropped.expired());
}

TEST(Model, DropsPlansThatHoldTooMuchMemory) {
  // Each plan folds a table of 4 * size * size bytes.
  const Formula formula{[](Inputs x) {
    const Value positions = cast(iota(size_of(x[0], 0)), DType::F32);
    return x[0] + positions * unsqueeze(positions, 1);
  }};
  GraphBuilder g;
  const ComputationGraph graph = g.build({g.add("v", formula, g.input("x", {"size"}))});
  const auto compilations = [&](int64_t bytes) {
    int count = 0;
    const auto dump = [&](std::string_view pass, const std::string&) {
      count += pass == "simplify" ? 1 : 0;
    };
    const Model model(graph, {.max_plan_bytes = bytes, .compile = {.dump = dump}});
    for (const int64_t size : {500, 501, 501, 500}) model.run(random_floats({size}));
    return count;
  };
  EXPECT_EQ(compilations(3'000'000), 2);
  EXPECT_EQ(compilations(1'500'000), 3);
}

TEST(SliceBatches, ShrinksTheArenaAndKeepsTheResults) {
  GraphBuilder g;
  const auto image = g.input("image", {"batch", 2, 64, 64});
  const auto wide =
      g.add("wide", Conv2d{.channels = 96, .kernel = 1, .activation = Activation::Relu6}, image);
  const auto narrow = g.add("narrow", Conv2d{.channels = 2, .kernel = 3, .padding = 1}, wide);
  // The sum reads a tensor from outside the run, and a factor that every image shares.
  const Formula mixed{
      [](Inputs x) { return x[0] * constant(x[0], floats({1, 2, 1, 1}, {2, 3})) + x[1]; }};
  const ComputationGraph graph = g.build({g.add("sum", mixed, narrow, image), narrow});
  const NamedTensors inputs = {{"image", random_floats({9, 2, 64, 64})}};
  const Model sliced(graph);
  const Model whole(graph, {.compile = {.slice_batches = false}});
  // An image takes 1.5 MiB when wide, so the nine go as 2, 2, 2, 2 and 1.
  EXPECT_EQ(count_steps(sliced.explain(inputs), "convolution+relu6"), 5);
  EXPECT_LT(sliced.explain(inputs).arena_bytes, whole.explain(inputs).arena_bytes / 2);
  EXPECT_EQ(difference(sliced.run(inputs), whole.run(inputs)), "");
}

}  // namespace
}  // namespace weft::test
