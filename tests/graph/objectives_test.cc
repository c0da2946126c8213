// Losses without labels, missing labels, several objectives, and what `fit` reports of them.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// y = w x, with w = 2.
ComputationGraph doubling() {
  GraphBuilder g;
  const auto times_w = [](VertexContext& context, Value x) {
    return x * context.parameter("w", {1}, Initializer::constant(2));
  };
  auto y = g.add("y", times_w, g.input("x", {"batch"}));
  return g.build({g.add("energy", [](Value v) { return mean(square(v)); }, y)});
}

TEST(Objectives, AScalarOutputIsItsOwnLoss) {
  Trainer trainer(doubling(), {.updater = Sgd{0.1}});
  // The mean of (w x)^2 is 5 w^2, whose slope is 20.
  EXPECT_FLOAT_EQ(trainer.step(floats({2}, {1, 3})), 20);
  EXPECT_NEAR(trainer.graph().weight("y.w").item<float>(), 0, 1e-6);
  EXPECT_THAT(refusal([&] { trainer.step(floats({1}, {1}), floats({1}, {1})); }),
              HasSubstr("no loss takes any"));
}

TEST(Objectives, AScalarCountsForTheRowsOfItsBatch) {
  const Dataset data(floats({3}, {1, 1, 4}));
  Trainer trainer(doubling(), {.updater = Sgd{0.01}, .accumulate = 2});
  EXPECT_FLOAT_EQ(trainer.evaluate(data, 2), (4 + 4 + 64) / 3.0);
  trainer.fit(data, {.batch_size = 2, .shuffle = false, .progress = false});
  EXPECT_FLOAT_EQ(trainer.graph().weight("y.w").item<float>(), 2 - 0.01 * 2 * 2 * 18 / 3);
}

TEST(Objectives, ALossMayBeALambdaOnAnyVertexAndBeComparedWithAnother) {
  const auto loss_of = [](const WeightedLoss& term, const Batch& batch) {
    return Trainer(doubling(), {.losses = {term}}).step(batch);
  };
  const Tensor x = floats({2}, {1, 3});
  EXPECT_EQ(loss_of({"y", [](Value y) { return y + 1; }}, x), 5);
  EXPECT_EQ(
      loss_of({"y", [](Value y, Value labels) { return y * labels; }}, {x, floats({2}, {1, 2})}),
      7);
  EXPECT_EQ(loss_of({.output = "y", .loss = MeanSquaredError{}, .against = {"x"}}, x), 5);
  EXPECT_THAT(refusal([&] { loss_of({.output = "y", .loss = Triplet{}, .against = {"x"}}, x); }),
              HasSubstr("the loss of 'y': it takes 3 inputs, but has 2"));
}

TEST(Objectives, ScoresWithoutALossAreRefused) {
  const ComputationGraph graph = graph_of(Dense{3}, {random_floats({2, 2})});
  EXPECT_THAT(refusal([&] { Trainer(graph, {.losses = {{"v"}}}); }), HasSubstr("is given no loss"));
  EXPECT_THAT(refusal([&] { Trainer(graph, {}); }), HasSubstr("needs one of"));
}

TEST(Objectives, MissingLabelsCountAsIfTheirRowsWereNotThere) {
  const Tensor x = random_floats({4, 3});
  const ComputationGraph graph = graph_of(Dense{2}, {x.rows(0, 2)});
  GraphBuilder g;
  const ComputationGraph any = g.build({g.add("m", graph, g.input("x", {"batch", 3}))});
  const std::vector<std::pair<Loss, Tensor>> cases = {
      {CrossEntropy{}, integers({4}, {1, 0, -1, -100})},
      {CrossEntropy{}, floats({4, 2}, {1, 0, 0.5, 0.5, NAN, NAN, NAN, 0})},
      {MeanSquaredError{}, floats({4, 2}, {1, 2, 3, 4, NAN, NAN, NAN, NAN})},
      {Dice{}, floats({4, 2}, {1, 0, 0, 1, NAN, NAN, NAN, NAN})}};
  for (const auto& [loss, labels] : cases) {
    const LossGradients expected =
        Trainer(any, {.loss = loss}).gradients({x.rows(0, 2), labels.rows(0, 2)});
    const LossGradients found =
        Trainer(any, {.losses = {{.output = "m.v", .loss = loss, .skips_missing = true}}})
            .gradients({x, labels});
    EXPECT_NEAR(found.loss, expected.loss, 1e-6);
    EXPECT_EQ(difference(found.parameters, expected.parameters), "");
    EXPECT_THROW(Trainer(any, {.loss = loss}).step(x, labels), Error);
  }
}

TEST(Objectives, CtcNamesTheRowWhoseLabelsDoNotFit) {
  const Tensor x = random_floats({2, 2, 3});
  Trainer trainer(graph_of(Scale{1}, {x}), {.loss = Ctc{}});
  EXPECT_THAT(refusal<OutOfRange>([&] { trainer.step(x, integers({2, 2}, {1, 2, 1, 1})); }),
              testing::AllOf(HasSubstr("row 1"), HasSubstr("need 3 steps, but there are 2")));
  EXPECT_THAT(refusal<OutOfRange>([&] { trainer.step(x, integers({2, 1}, {3, 1})); }),
              HasSubstr("label 3"));
}

TEST(Objectives, ParametersThatAreNotUpdatedStillRunAsInTraining) {
  GraphBuilder g;
  auto x = g.add("body.norm", BatchNorm{.momentum = 1}, g.input("x", {"batch", 1}));
  const ComputationGraph graph = g.build({g.add("head", Dense{1}, x)});
  Trainer trainer(graph, {.loss = MeanSquaredError{}, .parameters = {"head"}});
  trainer.step(floats({2, 1}, {1, 5}), floats({2}, {7, 9}));
  EXPECT_EQ(trainer.graph().weight("body.norm.running_mean").item<float>(), 3);
  EXPECT_EQ(trainer.graph().weight("body.norm.weight").item<float>(), 1);
  EXPECT_NE(difference(trainer.graph().weight("head.weight"), graph.weight("head.weight")), "");
  EXPECT_EQ(trainer.graph().num_trained_parameters(), graph.num_parameters());
  EXPECT_THAT(refusal([&] { Trainer(graph, {.loss = Huber{}, .parameters = {"tail"}}); }),
              HasSubstr("'tail' matches none"));
}

/// Two heads on inputs of their own, and one shared layer.
ComputationGraph two_tasks() {
  GraphBuilder g;
  auto a = g.add("a", Dense{2},
                 g.add("body", Dense{4, Activation::Tanh}, g.input("left", {"batch", 3})));
  auto b = g.add("b", Dense{1},
                 g.add("twin", Dense{4, Activation::Tanh}, g.input("right", {"batch", 3})));
  g.share("twin", "body");
  return g.build({a, b});
}

Batch both_tasks(int64_t rows) {
  return {{{"left", random_floats({rows, 3}, 1)}, {"right", random_floats({rows, 3}, 2)}},
          {{"a", random_classes({rows}, 2)}, {"b", random_floats({rows}, 3)}}};
}

TrainerOptions taking_turns() {
  return {.updater = Adam{0.1},
          .objectives = {{.name = "first", .losses = {{"a", CrossEntropy{}}}},
                         {.name = "second",
                          .losses = {{"b", Huber{}}},
                          .parameters = {"b"},
                          .updater = Sgd{0.1, 0.9},
                          .every = 2}},
          .average_decay = 0.5};
}

TEST(Objectives, EachNeedsOnlyItsOwnInputsAndChangesOnlyItsOwnParameters) {
  const Batch all = both_tasks(5);
  Trainer trainer(two_tasks(), taking_turns());
  Trainer alone(two_tasks().with_outputs({"a"}), {.loss = CrossEntropy{}, .updater = Adam{0.1}});
  for (int step = 0; step < 3; ++step) {
    EXPECT_NEAR(trainer.step("first", {all.inputs.at("left"), all.labels.at("a")}),
                alone.step(all.inputs.at("left"), all.labels.at("a")), 1e-6);
    trainer.step("second", all);
  }
  EXPECT_EQ(difference(trainer.graph().weight("body.weight"), alone.graph().weight("body.weight")),
            "");
  EXPECT_THAT(trainer.gradients(all, "second").parameters.names(),
              ElementsAre("b.weight", "b.bias"));
  EXPECT_THAT(refusal([&] { trainer.step("third", all); }), HasSubstr("'first', 'second'"));
  EXPECT_THAT(refusal([&] { trainer.step("first", {{"lift", Tensor()}}); }),
              HasSubstr("objective 'first'"));
}

TEST(Objectives, OnOneBatchDoWhatTheyWouldOneByOneEvenIfOneFails) {
  TrainerOptions options = taking_turns();
  options.objectives[1].every = 1;
  Trainer together(two_tasks(), options);
  Trainer apart(two_tasks(), options);
  Batch all = both_tasks(5);
  for (int step = 0; step < 3; ++step) {
    const double first = apart.step("first", all);
    EXPECT_NEAR(together.step(all), first + apart.step("second", all), 1e-6);
  }
  all.labels.set("b", Tensor::full(DType::F32, {5}, NAN));
  EXPECT_THAT(refusal<NotFinite>([&] { together.step(all); }), HasSubstr("objective 'second'"));
  apart.step("first", all);
  EXPECT_EQ(difference(together.state().tensors, apart.state().tensors), "");
  EXPECT_EQ(difference(together.graph().weights(), apart.graph().weights()), "");
}

TEST(Objectives, ACheckpointResumesThemAllWithTheirRates) {
  const ScratchFolder folder;
  const Batch all = both_tasks(5);
  Trainer unbroken(two_tasks(), taking_turns());
  unbroken.set_learning_rate(0.03, "second");
  for (int step = 0; step < 3; ++step) unbroken.step(all);
  save_checkpoint(unbroken.state(), folder / "run.weft");
  Trainer resumed(two_tasks(), taking_turns());
  resumed.restore(load_checkpoint(folder / "run.weft"));
  EXPECT_DOUBLE_EQ(resumed.learning_rate("second"), 0.03);
  EXPECT_DOUBLE_EQ(resumed.learning_rate("first"), 0.1);
  for (int step = 0; step < 3; ++step) EXPECT_EQ(resumed.step(all), unbroken.step(all));
  EXPECT_EQ(difference(resumed.averaged_graph().weights(), unbroken.averaged_graph().weights(), 0),
            "");
  EXPECT_THROW(Trainer(two_tasks(), {.losses = {{"a", CrossEntropy{}}}}).restore(unbroken.state()),
               InvalidArgument);
}

TEST(Watching, ListenersGetEachHeadsLossAndMeasures) {
  const Dataset data(both_tasks(20));
  Trainer trainer(two_tasks(), {.losses = {{"a", CrossEntropy{}}, {"b", Huber{}, 3}}});
  Measures step;
  const Listener listener = {
      .on_step = [&](Trainer&, const StepReport& report) { step = report.measures; }};
  const Measures epoch =
      trainer
          .fit(data,
               {.batch_size = 8, .validation = &data, .listeners = {listener}, .progress = false})
          .epochs[0]
          .measures;
  EXPECT_DOUBLE_EQ(step.at("loss"), step.at("loss/a") + step.at("loss/b"));
  const Model model(trainer.graph());
  EXPECT_NEAR(epoch.at("validation_accuracy/a"),
              evaluate_classification(model, data, {.output = "a"}).accuracy(), 1e-6);
  const RegressionMetrics errors = evaluate_regression(model, data, {.output = "b"});
  EXPECT_NEAR(epoch.at("validation_mean_absolute_error/b"), errors.mean_absolute_error(), 1e-6);
  EXPECT_EQ(epoch.size(), 8);
}

TEST(Watching, EarlyStoppingFollowsAnyMeasureInItsOwnDirection) {
  Trainer trainer(two_tasks(), {.losses = {{"a", CrossEntropy{}}}, .updater = Sgd{0.1}});
  const Dataset own(both_tasks(8).inputs, {{"a", random_classes({8}, 2)}});
  std::vector<NamedTensors> weights;
  const auto score = [&](Trainer& running) {
    weights.push_back(running.graph().weights());
    return std::array{1.0, double{NAN}, 3.0, 2.0, 3.0, 9.0}[weights.size() - 1];
  };
  const FitResult result =
      trainer.fit(own, {.epochs = 6,
                        .early_stopping = EarlyStopping{.patience = 2, .watch = "score"},
                        .progress = false,
                        .measures = {{"score", score}}});
  EXPECT_EQ(result.epochs.size(), 5);
  EXPECT_EQ(difference(trainer.graph().weights(), weights[2], 0), "");
  const int64_t steps = trainer.num_steps();
  EXPECT_THAT(refusal([&] {
                trainer.fit(own, {.validation = &own,
                                  .early_stopping = EarlyStopping{.watch = "accuracy"}});
              }),
              HasSubstr("'validation_accuracy'"));
  EXPECT_EQ(trainer.num_steps(), steps);
}

}  // namespace
}  // namespace weft::test
