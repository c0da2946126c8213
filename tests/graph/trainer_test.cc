// Single steps: what they compute, and what they refuse.
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();

/// y = w . x, with w = (3, -4). Under the Upstream loss and a label of 1, its gradient is x.
ComputationGraph dot_product() {
  GraphBuilder g;
  ComputationGraph graph =
      g.build({g.add("y", Dense{.units = 1, .bias = false}, g.input("x", {"batch", 2}))});
  graph.set_weight("y.weight", floats({1, 2}, {3, -4}));
  return graph;
}

/// The weights after one step of plain SGD at rate 1, with the gradient (6, 8).
std::vector<float> stepped(TrainerOptions options) {
  options.loss = Upstream{};
  options.updater = Sgd{1};
  Trainer trainer(dot_product(), options);
  trainer.step(floats({1, 2}, {6, 8}), floats({1, 1}, {1}));
  return trainer.graph().weight("y.weight").to_vector<float>();
}

auto near(float first, float second) {
  return ElementsAre(FloatNear(first, 1e-5), FloatNear(second, 1e-5));
}

ComputationGraph normalized_network() {
  GraphBuilder g;
  auto x =
      g.add("body.norm", BatchNorm{}, g.add("body.dense", Dense{4}, g.input("x", {"batch", 3})));
  return g.build({g.add("logits", Dense{3}, x)});
}

TEST(Trainer, AppliesPenaltiesClippingAndGroups) {
  EXPECT_THAT(stepped({}), near(3 - 6, -4 - 8));
  EXPECT_THAT(stepped({.l1 = 0.5}), near(3 - 6.5, -4 - 7.5));
  EXPECT_THAT(stepped({.l2 = 0.5}), near(3 - 7.5, -4 - 6));
  EXPECT_THAT(stepped({.clip_value = 7}), near(3 - 6, -4 - 7));
  EXPECT_THAT(stepped({.clip_norm = 5}), near(3 - 3, -4 - 4));
  EXPECT_THAT(stepped({.clip_norm = 50}), near(3 - 6, -4 - 8));
  EXPECT_THAT(stepped({.schedule = WarmUp{4}}), near(3 - 1.5, -4 - 2));
  EXPECT_THAT(
      stepped({.groups = {{.patterns = {"*.weight"}, .learning_rate = 0.5, .weight_decay = 1}}}),
      near(3 - 4.5, -4 - 2));
  EXPECT_THAT(stepped({.groups = {{.patterns = {"y.*"}, .updater = NoUpdate{}}}}), near(3, -4));
}

TEST(Trainer, AdaBeliefFollowsItsFormula) {
  // At the first step m = 0.1 g and s = 0.001 (0.9 g)^2, so each weight moves by rate / 0.9.
  Trainer trainer(dot_product(), {.loss = Upstream{}, .updater = AdaBelief{0.9}});
  trainer.step(floats({1, 2}, {6, -8}), floats({1, 1}, {1}));
  EXPECT_THAT(trainer.graph().weight("y.weight").to_vector<float>(), near(2, -3));
}

TEST(Trainer, AccumulatedBatchesEqualOneLargeOne) {
  const Tensor x = random_floats({7, 2});
  const Tensor y = random_floats({7}, 1);
  Trainer whole(dot_product(), {.loss = MeanSquaredError{}, .updater = Sgd{0.1, 0.9}});
  Trainer parts(dot_product(),
                {.loss = MeanSquaredError{}, .updater = Sgd{0.1, 0.9}, .accumulate = 2});
  for (int step = 0; step < 3; ++step) {
    whole.step(x, y);
    parts.step(x.rows(0, 5), y.rows(0, 5));
    parts.step(x.rows(5, 7), y.rows(5, 7));
  }
  EXPECT_EQ(parts.num_steps(), 3);
  EXPECT_EQ(difference(parts.graph().weights(), whole.graph().weights()), "");
}

TEST(Trainer, SumsWeightedLosses) {
  GraphBuilder g;
  g.add("double", Scale{2}, g.add("same", Scale{1}, g.input("x", {"batch", 1})));
  Trainer trainer(g.build({"same", "double"}),
                  {.losses = {{"same", MeanSquaredError{}}, {"double", MeanAbsoluteError{}, 0.5}}});
  const LossGradients found = trainer.gradients(
      {{{"x", floats({1, 1}, {3})}}, {{"same", floats({1}, {1})}, {"double", floats({1}, {0})}}});
  EXPECT_EQ(found.loss, 2 * 2 + 0.5 * 6);
  EXPECT_EQ(found.inputs.at("x").item<float>(), 2 * 2 + 0.5 * 2);
}

TEST(CrossEntropy, IsExactForHugeLogitsEvenThroughASoftmax) {
  const Batch batch(floats({1, 3}, {1000, 0, -1000}), integers({1}, {2}));
  for (const Activation last :
       {Activation::Identity, Activation::Softmax, Activation::LogSoftmax}) {
    const LossGradients found =
        Trainer(graph_of(ActivationVertex{last}, {random_floats({1, 3})}), {.loss = CrossEntropy{}})
            .gradients(batch);
    EXPECT_EQ(found.loss, 2000);
    EXPECT_THAT(found.inputs.at("0").to_vector<float>(), ElementsAre(1, 0, -1));
  }
}

TEST(Trainer, RefusesBadLabelsAndChangesNothing) {
  const ComputationGraph graph = normalized_network();
  Trainer trainer(graph, {.loss = CrossEntropy{}});
  const auto with_labels = [&](const Tensor& labels) {
    return refusal([&] { trainer.step(random_floats({3, 3}), labels); });
  };
  EXPECT_EQ(with_labels(integers({3}, {0, 3, 1})),
            "the loss of 'logits', row 1: label 3 is outside 0..2");
  EXPECT_EQ(with_labels(integers({3}, {0, 1, -1})),
            "the loss of 'logits', row 2: label -1 is outside 0..2");
  EXPECT_THAT(with_labels(integers({2}, {0, 1})),
              HasSubstr("the labels are i64[2], but the output f32[3,3] needs class numbers [3]"));
  EXPECT_THAT(with_labels(floats({3}, {0, 1, 2})), HasSubstr("class numbers must be integers"));
  EXPECT_THAT(with_labels(Tensor::full(DType::F32, {3, 3}, 2)),
              HasSubstr("row 0: label 2 is outside 0..1"));
  EXPECT_EQ(difference(trainer.graph().weights(), graph.weights(), 0), "");
  EXPECT_EQ(trainer.num_steps(), 0);
}

TEST(Trainer, RefusesSettingsOutOfRange) {
  const auto refused = [](TrainerOptions options) {
    options.loss = MeanSquaredError{};
    return refusal(
        [&] { Trainer(dot_product(), options).step(random_floats({2, 2}), random_floats({2})); });
  };
  EXPECT_EQ(refused({.updater = Adam{-1}}), "Adam: learning_rate must be at least 0, not -1");
  EXPECT_EQ(refused({.updater = AdamW{.beta2 = 1}}),
            "AdamW: beta2 must be at least 0 and below 1, not 1");
  EXPECT_EQ(refused({.groups = {{{"z.*"}}}}), "'z.*' matches none of the parameters 'y.weight'");
  EXPECT_EQ(refused({.clip_norm = 0}), "clip_norm must be above 0, not 0");
  EXPECT_EQ(refused({.accumulate = 0}), "accumulate must be at least 1, not 0");
  EXPECT_THAT(refused({.schedule = OneCycle{}}),
              HasSubstr("outside `fit`, this schedule needs its number of steps"));
  EXPECT_THAT(refusal([] { Trainer(dot_product(), {}); }),
              HasSubstr("needs one of `loss`, `losses`"));
}

TEST(Trainer, StopsAtAValueThatIsNotFiniteAndSaysWhereItBegan) {
  Trainer trainer(normalized_network(), {.loss = CrossEntropy{}});
  const Tensor labels = integers({2}, {0, 1});
  trainer.step(random_floats({2, 3}), labels);
  const TrainingState before = trainer.state();
  EXPECT_THAT(refusal<NotFinite>(
                  [&] { trainer.step(floats({2, 3}, {1, 2, 3, 4, kNotANumber, 6}), labels); }),
              HasSubstr("the loss is NaN or infinite, since input 'x' holds nan in row 1"));
  EXPECT_EQ(difference(trainer.graph().weights(), before.graph.weights(), 0), "");
  EXPECT_EQ(difference(trainer.state().tensors, before.tensors, 0), "");
  EXPECT_EQ(trainer.state().values, before.values);
}

TEST(Trainer, NamesTheVertexOrTheGradientThatIsNotFinite) {
  const auto failure = [](Value (*function)(Value), float label) {
    GraphBuilder g(dot_product());
    const Formula formula{[=](Inputs x) { return function(x[0]); }};
    Trainer trainer(g.build({g.add("out", Scale{2}, g.add("f", formula, "y"))}),
                    {.loss = MeanSquaredError{}});
    return refusal<NotFinite>([&] { trainer.step(floats({1, 2}, {4, 3}), floats({1}, {label})); });
  };
  EXPECT_THAT(failure(log, 1), HasSubstr("since vertex 'f' (test.Formula) gives such a value"));
  EXPECT_THAT(failure(sqrt, 1), HasSubstr("the gradient of 'y.weight' is NaN or infinite"));
  EXPECT_THAT(failure(exp, kNotANumber), HasSubstr("the set of labels 'out' holds nan in row 0"));
}

TEST(BatchNorm, MovesItsStatisticsTowardsTheBatchsUnbiasedOnes) {
  const Tensor x = floats({3, 1}, {2, 4, 9});  // Its mean is 5, its unbiased variance 13.
  Trainer trainer(graph_of(BatchNorm{}, {x}), {.loss = MeanSquaredError{}});
  trainer.step(x, x);
  EXPECT_NEAR(trainer.graph().weight("v.running_mean").item<double>(), 0.5, 1e-6);
  EXPECT_NEAR(trainer.graph().weight("v.running_var").item<double>(), 0.9 + 1.3, 1e-6);
}

TEST(BatchNorm, KeepsItsStatisticsThroughABatchOfOneValue) {
  Trainer trainer(normalized_network(), {.loss = CrossEntropy{}});
  trainer.step(random_floats({10, 3}), random_classes({10}, 3));
  const ComputationGraph before = trainer.graph();
  EXPECT_TRUE(std::isfinite(trainer.step(random_floats({1, 3}), integers({1}, {0}))));
  EXPECT_TRUE(identical(trainer.graph().weight("body.norm.running_var"),
                        before.weight("body.norm.running_var")));
  EXPECT_FALSE(
      identical(trainer.graph().weight("body.dense.weight"), before.weight("body.dense.weight")));

  const Tensor one_image = random_floats({1, 2, 4, 4}, 0, 4, 6);
  Trainer on_image(graph_of(BatchNorm{}, {one_image}), {.loss = MeanSquaredError{}});
  on_image.step(one_image, one_image);
  EXPECT_THAT(on_image.graph().weight("v.running_mean").to_vector<float>(),
              testing::Each(FloatNear(0.5, 0.05)));
}

TEST(Transfer, FrozenWeightsAndHeldStatisticsNeverChange) {
  const auto changed = [](void (*prepare)(ComputationGraph&)) {
    ComputationGraph graph = normalized_network();
    prepare(graph);
    Trainer trainer(graph, {.loss = CrossEntropy{}, .updater = AdamW{.weight_decay = 0.5}});
    trainer.step(random_floats({4, 3}), random_classes({4}, 3));
    std::vector<std::string> names;
    for (const auto& [name, weight] : trainer.graph().weights()) {
      if (!identical(weight, graph.weight(name))) names.push_back(name);
    }
    return names;
  };
  EXPECT_THAT(changed([](ComputationGraph& graph) { graph.freeze("body"); }),
              ElementsAre("logits.weight", "logits.bias"));
  EXPECT_THAT(changed([](ComputationGraph& graph) { graph.hold_statistics(); }),
              ElementsAre("body.dense.weight", "body.dense.bias", "body.norm.weight",
                          "body.norm.bias", "logits.weight", "logits.bias"));
  EXPECT_THAT(refusal([] { normalized_network().freeze("bod"); }),
              HasSubstr("'bod' matches none of the vertices 'body.dense'"));
}

TEST(Dropout, DropsItsShareAfreshEachStepOnAnyNumberOfThreads) {
  const Tensor ones = Tensor::full(DType::F32, {100, 1000}, 1);
  const ComputationGraph graph = graph_of(Dropout{0.2}, {ones});
  const Batch batch(ones, ones);
  Trainer trainer(graph, {.loss = Upstream{}, .threads = 2});
  const Tensor kept = trainer.gradients(batch).inputs.at("0");
  EXPECT_NEAR(std::ranges::count(kept.values<float>(), 0.0F), 20000, 500);
  EXPECT_NEAR(std::ranges::count(kept.values<float>(), 1.25F), 80000, 500);
  EXPECT_TRUE(identical(
      kept, Trainer(graph, {.loss = Upstream{}, .threads = 1}).gradients(batch).inputs.at("0")));
  trainer.step(batch);
  EXPECT_FALSE(identical(kept, trainer.gradients(batch).inputs.at("0")));
  EXPECT_TRUE(identical(Model(graph).run(ones), ones));
}

TEST(Trainer, FlushesDenormalsOnlyDuringItsStep) {
  ComputationGraph graph = dot_product();
  graph.set_weight("y.weight", floats({1, 2}, {1e-40F, 1e-40F}));
  Trainer trainer(graph, {.loss = Upstream{}, .updater = Sgd{1}});
  trainer.step(floats({1, 2}, {0, 0}), floats({1, 1}, {1}));
  EXPECT_THAT(trainer.graph().weight("y.weight").to_vector<float>(), ElementsAre(0, 0));
  const volatile float tiny = 1e-40F;
  EXPECT_GT(tiny * 2, 0);
}

TEST(Losses, FindTheLogitsBehindRearrangedProbabilities) {
  const auto loss = [](Activation squash, const Vertex& after, const Loss& kind,
                       const Tensor& labels) {
    GraphBuilder g;
    g.add("after", after, g.add("squash", ActivationVertex{squash}, g.input("x", {1, 2, 2})));
    return Trainer(g.build({"after"}), {.loss = kind})
        .step(floats({1, 2, 2}, {0, 0, 200, -200}), labels);
  };
  EXPECT_EQ(loss(Activation::Softmax, LastTimeStep{}, CrossEntropy{}, integers({1}, {1})), 400);
  EXPECT_NEAR(
      loss(Activation::Sigmoid, Flatten{}, BinaryCrossEntropy{}, floats({1, 4}, {1, 1, 1, 1})),
      (2 * std::log(2) + 200) / 4, 1e-4);
}

TEST(Transfer, AFrozenVertexKeepsTheStatisticsThatItShares) {
  GraphBuilder g;
  g.add("b", BatchNorm{}, g.add("a", BatchNorm{}, g.input("x", {"batch", 1})));
  g.share("b", "a");
  ComputationGraph graph = g.build({"b"});
  graph.freeze("a");
  Trainer trainer(graph, {.loss = MeanSquaredError{}});
  trainer.step(floats({2, 1}, {4, 6}), floats({2}, {0, 0}));
  EXPECT_EQ(difference(trainer.graph().weights(), graph.weights(), 0), "");
}

TEST(Trainer, RefusesToClipByANormThatOverflows) {
  Trainer trainer(dot_product(), {.loss = Upstream{}, .clip_norm = 1});
  EXPECT_THAT(
      refusal<NotFinite>([&] { trainer.step(floats({1, 2}, {1e20F, 0}), floats({1, 1}, {1})); }),
      HasSubstr("norm of the gradients"));
}

TEST(Trainer, LeavesAHeadWithoutALossAloneAndRefusesToFitNothing) {
  GraphBuilder g(dot_product());
  ComputationGraph graph = g.build({"y", g.add("idle", Dense{1}, "x")});
  const TrainerOptions options{.losses = {{"y", MeanSquaredError{}}},
                               .updater = AdamW{.weight_decay = 1}};
  const Batch batch(random_floats({2, 2}), random_floats({2}));
  Trainer trainer(graph, options);
  trainer.step(batch);
  EXPECT_TRUE(identical(trainer.graph().weight("idle.weight"), graph.weight("idle.weight")));
  graph.freeze();
  EXPECT_THAT(refusal([&] { Trainer(graph, options).fit(Dataset(batch)); }),
              HasSubstr("every parameter is frozen"));
}

struct OwnMean {
  static LossTerms build(Value output, Value labels) { return mean(output - labels); }
};

struct Differences {
  static LossTerms build(Value output, Value labels) { return output - labels; }
};

TEST(CustomLoss, CountsItsRowsAndMayNotBroadcast) {
  const Tensor zeros = Tensor::zeros(DType::F32, {3, 1});
  const Tensor x = floats({3, 2}, {1, 0, 1, 0, 4, 0});  // The outputs are 3, 3 and 12.
  EXPECT_EQ(Trainer(dot_product(), {.loss = OwnMean{}}).evaluate(Dataset(x, zeros), 2), 6);
  EXPECT_THAT(
      refusal([&] { Trainer(dot_product(), {.loss = Differences{}}).step(x, zeros.reshape({3})); }),
      HasSubstr("were broadcast to f32[3,3]"));
}

TEST(Trainer, WarnsOfParametersThatOnlyIntegersLeadFrom) {
  GraphBuilder g;
  const Formula quantized{[](Inputs x) { return cast(cast(x[0], DType::I8), DType::F32); }};
  const auto rounded =
      g.add("rounded", quantized, g.add("first", Dense{2}, g.input("x", {"batch", 2})));
  const ComputationGraph graph = g.build({g.add("second", Dense{2}, rounded)});
  testing::internal::CaptureStderr();
  const Trainer trainer(graph, {.loss = MeanSquaredError{}});
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("2 of the 4 parameters, such as 'first.weight'"));
}

}  // namespace
}  // namespace weft::test
