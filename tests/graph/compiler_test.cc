// The structure of plans, and that no pass changes what they compute.
#include <gmock/gmock.h>

#include "bench/models.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Batch batch_for(const ComputationGraph& graph, int64_t rows) {
  TensorType type = graph.inputs()[0].type;
  type.sizes[0] = rows;
  return {random_floats(type.shape()), random_classes({rows}, 10)};
}

std::vector<std::string> ops_of(const PlanSummary& plan) {
  std::vector<std::string> ops;
  ops.reserve(plan.steps.size());
  for (const PlanSummary::Step& step : plan.steps) ops.push_back(step.op);
  return ops;
}

ComputationGraph small_residual_network() {
  GraphBuilder g;
  auto x = g.add("stem", Conv2d{.channels = 8, .kernel = 3, .activation = Activation::Swish},
                 g.input("image", {"batch", 3, 10, 10}));
  x = g.block("down", bench::residual_block, g.block("same", bench::residual_block, x, 8, 1), 16,
              2);
  x = g.add("flat", Flatten{}, g.add("pool", MaxPool2d{}, x));
  x = g.add("drop", Dropout{0.2},
            g.add("norm", BatchNorm{}, g.add("hidden", Dense{.units = 12, .bias = false}, x)));
  return g.build({g.add("logits", Dense{10}, x)});
}

TEST(Passes, EachCanBeSwitchedOffWithoutChangingResults) {
  const ComputationGraph graph = small_residual_network();
  const Batch batch = batch_for(graph, 6);
  const auto outcome = [&](const CompileOptions& options) {
    Trainer trainer(graph,
                    {.loss = CrossEntropy{}, .updater = Sgd{0.02, 0.9, true}, .compile = options});
    for (int step = 0; step < 4; ++step) trainer.step(batch);
    NamedTensors results = trainer.graph().weights();
    results.set("logits",
                Model(trainer.graph(), {.compile = options}).run(batch.inputs).at("logits"));
    return results;
  };
  const NamedTensors expected = outcome(CompileOptions::unoptimized());
  EXPECT_EQ(difference(outcome({}), expected, 1e-4), "");
  for (const auto pass : {&CompileOptions::fold_constants, &CompileOptions::merge_common_code,
                          &CompileOptions::remove_identities, &CompileOptions::recognize,
                          &CompileOptions::merge_projections, &CompileOptions::fold_scales,
                          &CompileOptions::fuse_epilogues, &CompileOptions::fuse_loops,
                          &CompileOptions::reuse_memory}) {
    CompileOptions options;
    options.*pass = false;
    EXPECT_EQ(difference(outcome(options), expected, 1e-4), "");
  }
}

TEST(Passes, RandomElementWiseGraphsComputeTheSameFusedAndUnfused) {
  const std::vector<Tensor> inputs = {random_floats({5, 40, 40}, 1), random_floats({40, 1}, 2),
                                      random_floats({40}, 3)};
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Formula tangle{[random = Random(seed)](Inputs x) {
      std::vector<Value> values(x.begin(), x.end());
      for (uint64_t i = 0; i < 40; ++i) {
        const Value a = values[values.size() - 1 - random.bits(3 * i) % 3];
        const Value b = values[random.bits(3 * i + 1) % values.size()];
        const Value full = a + x[0];
        const std::vector choices = {a - b,
                                     tanh(a * b),
                                     where(x[1] > 0, a, b),
                                     maximum(a, 0.1),
                                     swap_axes(full, 1, 2),
                                     mean(full, {1}, true),
                                     sigmoid(matmul(full, x[0]) * 0.1 + b)};
        values.push_back(choices[random.bits(3 * i + 2) % choices.size()]);
      }
      return values.back() + values[values.size() / 2] + x[0];
    }};
    const ComputationGraph graph = graph_of(tangle, inputs);
    const Model plain(graph, {.compile = CompileOptions::unoptimized()});
    EXPECT_EQ(difference(Model(graph).run(numbered(inputs)), plain.run(numbered(inputs)), 1e-4), "")
        << seed;
  }
}

TEST(Passes, DumpTheFunctionAfterEach) {
  std::map<std::string, std::string> listings;
  const CompileOptions options{.dump = [&](std::string_view pass, const std::string& listing) {
    listings.emplace(pass, listing);
  }};
  const ComputationGraph graph = bench::mlp();
  Trainer(graph, {.loss = CrossEntropy{}, .compile = options}).explain(batch_for(graph, 2));
  EXPECT_THAT(listings["lower"], HasSubstr("f32[batch,256] = matmul("));
  EXPECT_THAT(listings["differentiate"], HasSubstr("f32[2,256] = gate("));
  EXPECT_THAT(listings["fuse_epilogues"], HasSubstr("with_epilogue("));
  EXPECT_THAT(listings["fuse_loops"], HasSubstr("tiled("));
}

TEST(InferencePlan, FoldsBatchNormsAndFusesWhatFollowsAConvolution) {
  const ComputationGraph graph = small_residual_network();
  EXPECT_THAT(ops_of(Model(graph).explain(batch_for(graph, 4).inputs)),
              ElementsAre("reorder", "convolution+swish", "convolution+relu",
                          "convolution+add+relu", "convolution+relu", "convolution",
                          "convolution+add+relu", "pool", "reorder", "matmul", "matmul"));
}

TEST(InferencePlan, FoldsConstantsAndMergesCommonCode) {
  const Formula twice{[](Inputs x) { return sum(x[0]) * exp(scalar_like(x[0], 2)) + sum(x[0]); }};
  const std::vector<Tensor> inputs = {random_floats({3})};
  EXPECT_THAT(ops_of(Model(graph_of(twice, inputs)).explain(numbered(inputs))),
              ElementsAre("sum", "multiply+add"));
}

TEST(InferencePlan, ReusesMemory) {
  // However deep a chain is, two of its activations are alive at a time.
  const ComputationGraph graph = [] {
    GraphBuilder g;
    auto x = g.input("x", {64, 32, 32, 32});
    for (int i = 0; i < 10; ++i)
      x = g.add(join_text(i), MaxPool2d{.kernel = 3, .stride = 1, .padding = 1}, x);
    return g.build({x});
  }();
  const Tensor x = Tensor::uninitialized(DType::F32, {64, 32, 32, 32});
  EXPECT_EQ(Model(graph).explain({{"x", x}}).arena_bytes, 2 * x.num_bytes());
  EXPECT_EQ(Model(graph, {.compile = {.reuse_memory = false}}).explain({{"x", x}}).arena_bytes,
            11 * x.num_bytes());
}

TEST(TrainingPlan, HasNoReferenceKernelInTheBenchmarks) {
  for (const auto make : {bench::mlp, bench::lenet, bench::resnet20}) {
    const ComputationGraph graph = make();
    const PlanSummary plan = Trainer(graph, {.loss = CrossEntropy{}}).explain(batch_for(graph, 64));
    EXPECT_GT(plan.steps.size(), 10);
    for (const PlanSummary::Step& step : plan.steps)
      EXPECT_THAT(step.implementation, Not(HasSubstr("ref"))) << step.origin;
  }
}

TEST(TrainingPlan, UpdatesParametersInPlaceAfterOneGuard) {
  const ComputationGraph graph = bench::mlp();
  const PlanSummary plan = Trainer(graph, {.loss = CrossEntropy{}}).explain(batch_for(graph, 64));
  EXPECT_EQ(count_steps(plan, "matmul+relu"), 2);
  EXPECT_EQ(count_steps(plan, "require_finite"), 1);
  EXPECT_EQ(count_steps(plan, "reorder"), 0);
  EXPECT_EQ(count_steps(plan, "store"), 0);
}

TEST(TrainingPlan, SpendsNothingOnTheGradientsOfFrozenVertices) {
  ComputationGraph graph = small_residual_network();
  graph.freeze();
  graph.unfreeze("logits");
  const PlanSummary plan = Trainer(graph, {.loss = CrossEntropy{}}).explain(batch_for(graph, 4));
  EXPECT_THAT(ops_of(plan),
              Not(Contains(testing::ContainsRegex("(convolution|pool|norm)_backward"))));
}

}  // namespace
}  // namespace weft::test
