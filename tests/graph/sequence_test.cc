// Masks, stepping and truncation.
#include <limits>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

ComputationGraph tagger(const Vertex& recurrent, bool masked = false) {
  GraphBuilder g;
  auto x = g.input("x", {"batch", "time", 2});
  if (masked) x = g.add("masked", Masked{}, x, g.input("mask", {"batch", "time"}, DType::Bool));
  return g.build({g.add("y", Dense{3}, g.add("rnn", recurrent, x))});
}

Tensor steps(const Tensor& sequences, int64_t begin, int64_t end) {
  return sequences.transpose({1, 0, 2}).rows(begin, end).transpose({1, 0, 2});
}

std::vector<float> run_masked(const Vertex& vertex, const Tensor& x, const Tensor& mask) {
  GraphBuilder g;
  g.add("masked", Masked{}, g.input("x", {"batch", "time", 1}),
        g.input("mask", {"batch", "time"}, DType::Bool));
  return Model(g.build({g.add("v", vertex, "masked")}))
      .run({{"x", x}, {"mask", mask}})
      .at("v")
      .to_vector<float>();
}

TEST(Masks, MayHaveGapsAndMayBeEmpty) {
  const Tensor x = floats({2, 5, 1}, {kNan, 1, 2, kNan, 6, 7, 7, 7, 7, 7});
  const Tensor mask = integers({2, 5}, {0, 1, 1, 0, 1, 0, 0, 0, 0, 0});
  EXPECT_THAT(run_masked(ReverseTimeSeries{}, x, mask), ElementsAre(0, 6, 2, 0, 1, 0, 0, 0, 0, 0));
  EXPECT_THAT(run_masked(LastTimeStep{}, x, mask), ElementsAre(6, 0));
  EXPECT_THAT(run_masked(GlobalAveragePool{}, x, mask), ElementsAre(3, 0));
  EXPECT_THAT(run_masked(GlobalMaxPool{}, x, mask), ElementsAre(6, 0));
}

TEST(Masks, PaddingChangesNeitherLossNorGradients) {
  const Lstm lstm{.units = 4, .bidirectional = true};
  const Batch plain(floats({1, 2, 2}, {1, 2, 3, 4}), integers({1, 2}, {2, 1}));
  const Batch padded({{"x", floats({1, 5, 2}, {kNan, 9, 1, 2, 3, 4, kNan, 9, 9, 9})},
                      {"mask", integers({1, 5}, {0, 1, 1, 0, 0})}},
                     {{"y", integers({1, 5}, {-1, 2, 1, 99, -1})}});
  const LossGradients expected = Trainer(tagger(lstm), {.loss = CrossEntropy{}}).gradients(plain);
  const LossGradients found =
      Trainer(tagger(lstm, true), {.loss = CrossEntropy{}}).gradients(padded);
  EXPECT_NEAR(found.loss, expected.loss, 1e-6);
  EXPECT_EQ(difference(found.parameters, expected.parameters), "");
}

TEST(Masks, SurviveTheAdditionOfAnUnmaskedInput) {
  GraphBuilder g;
  g.add("masked", Masked{}, g.input("x", {"batch", "time", 1}), g.input("mask", {"batch", "time"}));
  g.add("sum", ElementWiseVertex{}, g.input("table", {1, 2, 1}), "masked");
  const Model model(g.build({g.add("last", LastTimeStep{}, "sum")}));
  const NamedTensors inputs = {{"x", floats({1, 2, 1}, {1, 2})},
                               {"mask", floats({1, 2}, {1, 0})},
                               {"table", floats({1, 2, 1}, {10, 20})}};
  EXPECT_EQ(model.run(inputs).at("last").item<float>(), 11);
}

TEST(Masks, AreNeverDroppedSilently) {
  for (const Vertex& vertex : std::vector<Vertex>{Permute{{0, 2, 1}}, Reshape{{-1, 1}}, Upsample{},
                                                  ConvTranspose1d{1, 2}}) {
    EXPECT_THAT(refusal<Unsupported>([&] {
                  run_masked(vertex, random_floats({1, 2, 1}), integers({1, 2}, {1, 0}));
                }),
                HasSubstr("put a DropMask before it"));
  }
}

TEST(Recurrent, GivesItsLastStatesAsResults) {
  const Tensor x = random_floats({2, 4, 2});
  const NamedTensors results =
      Model(tagger(Lstm{3}).with_outputs({"rnn", "rnn:last", "rnn:cell"})).run({{"x", x}});
  EXPECT_EQ(difference(results.at("rnn:last"), steps(results.at("rnn"), 3, 4).reshape({2, 3})), "");
  EXPECT_EQ(results.at("rnn:cell").shape(), (Shape{2, 3}));
}

TEST(Runner, PiecesGiveWhatTheWholeSequenceDoes) {
  const Tensor x = random_floats({2, 6, 2});
  for (const Vertex& recurrent :
       std::vector<Vertex>{Lstm{.units = 4, .layers = 2}, Gru{4},
                           SimpleRnn{.units = 4, .activation = Activation::Relu}}) {
    const Model model(tagger(recurrent));
    const Tensor whole = model.run(x);
    Runner runner(model);
    EXPECT_EQ(difference(runner.step(steps(x, 0, 3)), steps(whole, 0, 3)), "");
    const NamedTensors saved = runner.state();
    EXPECT_THAT(saved.names(), testing::Contains("rnn.hidden_l0"));
    EXPECT_EQ(difference(runner.step(steps(x, 3, 4)), steps(whole, 3, 4)), "");
    runner.reset();
    EXPECT_EQ(difference(runner.step(steps(x, 0, 1)), steps(whole, 0, 1)), "");
    runner.set_state(saved);
    EXPECT_EQ(difference(runner.step(steps(x, 3, 6)), steps(whole, 3, 6)), "");
    EXPECT_THAT(refusal([&] { runner.step(x.rows(0, 1)); }),
                HasSubstr("only a reset forgets, is f32[2,4], but [1,4] was expected"));
  }
}

TEST(Runner, RefusesAVertexThatNeedsTheWholeSequence) {
  for (const Vertex& vertex : std::vector<Vertex>{Gru{.units = 2, .bidirectional = true},
                                                  MultiHeadAttention{}, Conv1d{2, 2}}) {
    EXPECT_THAT(refusal([&] { Runner(Model(tagger(vertex))); }),
                testing::ContainsRegex("vertex 'rnn'.*needs the whole sequence"));
  }
}

TEST(Truncation, CarriesTheStateButNotTheGradientBetweenPieces) {
  // With a rate of 0 the pieces must add up to the loss of the whole sequence.
  const Batch batch(random_floats({2, 7, 2}), random_classes({2, 7}, 3));
  Trainer pieces(tagger(Lstm{4}), {.loss = CrossEntropy{}, .updater = Sgd{0}, .truncate = 3});
  EXPECT_NEAR(pieces.step(batch), Trainer(tagger(Lstm{4}), {.loss = CrossEntropy{}}).step(batch),
              1e-6);
  EXPECT_EQ(pieces.num_steps(), 3);

  // h' = x + h, with the loss h at the third step only. The input weight sees x at steps 1 to 3
  // when the sequence is whole, and at step 3 alone when it is cut after two.
  const auto change = [](std::optional<int64_t> truncate) {
    GraphBuilder g;
    ComputationGraph graph =
        g.build({g.add("h", SimpleRnn{.units = 1, .activation = Activation::Identity},
                       g.input("x", {1, "time", 1}))});
    graph.set_weights(
        {{"h.weight_ih_l0", floats({1, 1}, {1})}, {"h.weight_hh_l0", floats({1, 1}, {1})}});
    Trainer trainer(graph, {.loss = Upstream{}, .updater = Sgd{1}, .truncate = truncate});
    trainer.step(floats({1, 3, 1}, {1, 10, 100}), floats({1, 3, 1}, {0, 0, 1}));
    return 1 - trainer.graph().weight("h.weight_ih_l0").item<float>();
  };
  EXPECT_EQ(change({}), 111);
  EXPECT_EQ(change(2), 100);
}

TEST(Truncation, RefusesLabelsOfAnotherLength) {
  Trainer trainer(tagger(Lstm{4}), {.loss = CrossEntropy{}, .truncate = 3});
  EXPECT_THAT(refusal([&] { trainer.step(random_floats({2, 7, 2}), random_classes({2, 6}, 3)); }),
              HasSubstr("need 7 steps, but 'y' is i64[2,6]"));
}

struct ScaledMean {
  static constexpr std::string_view kType = "test.ScaledMean";
  static Value build(VertexContext& context, Value x) {
    return context.nest("mean", GlobalAveragePool{}, context.nest("scale", Scale{2}, x));
  }
};

TEST(Masks, PassThroughNestedVerticesAndCombineWithLaterOnes) {
  EXPECT_THAT(run_masked(ScaledMean{}, floats({1, 2, 1}, {3, 9}), integers({1, 2}, {1, 0})),
              ElementsAre(6));
  GraphBuilder g;
  g.add("once", Masked{}, g.input("x", {1, 3}), g.input("first", {1, 3}, DType::Bool));
  g.add("twice", Masked{}, "once", g.input("second", {1, 3}, DType::Bool));
  const Model model(g.build({g.add("y", ActivationVertex{Activation::Softmax}, "twice")}));
  const NamedTensors inputs = {{"x", floats({1, 3}, {1, 2, 3})},
                               {"first", floats({1, 3}, {1, 1, 0})},
                               {"second", floats({1, 3}, {0, 1, 1})}};
  EXPECT_THAT(model.run(inputs).at("y").to_vector<float>(), ElementsAre(0, 1, 0));
}

TEST(Masks, AreNotGuessedAtWhenStepsAndFeaturesAreAsMany) {
  GraphBuilder g;
  g.add("masked", Masked{}, g.input("x", {"batch", 4, 4}), g.input("mask", {"batch", 4}));
  g.add("sum", Formula{[](Inputs x) { return sum(x[0], {1}); }}, "masked");
  EXPECT_THAT(refusal([&] { g.build({"sum"}); }), HasSubstr("could be steps or features"));
}

TEST(Runner, RemembersTheLastStepThroughAPieceOfPadding) {
  GraphBuilder g(tagger(Gru{3}, true));
  Runner runner{Model(g.build({g.add("last", LastTimeStep{}, "rnn")}))};
  const Tensor x = random_floats({1, 2, 2});
  const NamedTensors first = runner.step({{"x", x}, {"mask", integers({1, 2}, {1, 0})}});
  EXPECT_EQ(difference(runner.step({{"x", x}, {"mask", integers({1, 2}, {0, 0})}}), first), "");
}

TEST(Runner, RefusesADecoderAndASecondTimeAxis) {
  GraphBuilder g(tagger(Lstm{3}));
  const ComputationGraph decoder =
      g.build({g.add("spread", DuplicateToTimeSeries{}, "rnn:last", "x")});
  EXPECT_THAT(refusal([&] { Runner{Model(decoder)}; }),
              testing::ContainsRegex("vertex 'spread'.*needs the whole sequence"));
  const ComputationGraph two = g.build({"y", g.input("other", {"batch", "length", 2})});
  EXPECT_THAT(refusal([&] { Runner{Model(two)}; }),
              HasSubstr("the inputs have 'time' and 'length'"));
}

TEST(Masks, KeepAFormulaFiniteAtPaddingAndPaddingOutOfSums) {
  GraphBuilder g;
  g.add("a", Masked{}, g.input("x", {1, 2, 1}), g.input("first", {1, 2}));
  g.add("b", Masked{}, "x", g.input("second", {1, 2}));
  g.add("sum", ElementWiseVertex{},
        g.add("shift", Shift{7}, g.add("log", ExpressionVertex{"log(a)"}, "a")), "b");
  const NamedTensors inputs = {{"x", floats({1, 2, 1}, {1, 5})},
                               {"first", floats({1, 2}, {1, 0})},
                               {"second", floats({1, 2}, {1, 1})}};
  const NamedTensors outputs = Model(g.build({"log", "sum"})).run(inputs);
  EXPECT_THAT(outputs.at("log").to_vector<float>(), ElementsAre(0, 0));
  EXPECT_THAT(outputs.at("sum").to_vector<float>(), ElementsAre(7 + 1, 5));
}

}  // namespace
}  // namespace weft::test
