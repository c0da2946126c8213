// Building and editing graphs.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Building : public testing::Test {
 protected:
  std::string refused(const std::vector<std::string>& outputs) const {
    return refusal([&] { g_.build(outputs); });
  }

  GraphBuilder g_;
  std::string x_ = g_.input("x", {"batch", 4});
};

TEST_F(Building, AcceptsVerticesInAnyOrderAndInfersTheirTypes) {
  g_.add("second", Dense{2}, "first");
  g_.add("first", Dense{3}, x_);
  const ComputationGraph graph = g_.build({"second", "first"});
  EXPECT_EQ(graph.summary(),
            "name    type   output        parameters  inputs\n"
            "x       input  f32[batch,4]\n"
            "first   Dense  f32[batch,3]  15          x\n"
            "second  Dense  f32[batch,2]  8           first\n"
            "23 parameters, of which 23 are trained\n");
  EXPECT_THAT(graph.parameter_names(),
              ElementsAre("first.weight", "first.bias", "second.weight", "second.bias"));
}

TEST_F(Building, RefusesACycle) {
  g_.add("a", ElementWiseVertex{}, x_, "b");
  g_.add("b", Dense{4}, "a");
  EXPECT_THAT(refused({x_}), HasSubstr("cycle: 'a' reads 'b' reads 'a'"));
}

TEST_F(Building, RefusesRepeatedAndUnknownNames) {
  g_.add("a", Dense{4}, x_);
  EXPECT_THAT(refused({"b"}), HasSubstr("there is no input or vertex output 'b'"));
  EXPECT_THAT(refused({"a", "a"}), HasSubstr("'a' is listed twice"));
  EXPECT_THAT(refused({}), HasSubstr("at least one output"));
  g_.add("b", Dense{4}, "typo");
  EXPECT_EQ(refused({"a"}), "vertex 'b' (Dense): there is no input or vertex 'typo'");
  g_.add("x", Dense{4}, "a");
  EXPECT_EQ(refused({"a"}), "the name 'x' is used twice");
}

TEST_F(Building, NamesTheVertexAndTheShapesOfAClash) {
  g_.add("sum", ElementWiseVertex{}, x_, g_.add("narrow", Dense{3}, x_));
  EXPECT_THAT(refused({"sum"}),
              HasSubstr("vertex 'sum' (ElementWise) on 'x' f32[batch,4], 'narrow' f32[batch,3]"));
}

TEST(Vertices, RefuseWrongInputsAndSettings) {
  const Tensor rows = random_floats({2, 4});
  const Tensor image = random_floats({2, 4, 5, 5});
  const Tensor sequence = random_floats({2, 5, 4});
  const std::vector<std::tuple<Vertex, std::vector<Tensor>, std::string>> mistakes = {
      {Dense{3}, {rows, rows}, "it takes 1 input, but has 2"},
      {Dense{3}, {image}, "add a Flatten vertex"},
      {Dense{}, {rows}, "units must be at least 1, not 0"},
      {Dense{3}, {random_classes({2, 4}, 3)}, "it takes f32, but was given i64[2,4]"},
      {Conv2d{.channels = 3}, {image}, "kernel is not set"},
      {Conv2d{.channels = 3, .kernel = 7}, {image}, "a window of 7 cells does not fit into 5"},
      {Conv2d{.channels = 3, .kernel = {3, 3, 3}}, {image}, "there are 2 spatial axes"},
      {Conv2d{.channels = 3, .kernel = 3, .stride = 0}, {image}, "stride must be at least 1"},
      {Conv2d{.channels = 3, .kernel = 3, .groups = 2}, {image}, "2 groups do not divide"},
      {Conv2d{.channels = 3, .kernel = 3}, {sequence}, "it takes [batch,channels,height,width]"},
      {MaxPool2d{.padding = 2}, {image}, "would fill a whole window"},
      {ExpressionVertex{"x / 255"}, {random_classes({2, 4}, 3)}, "add a ToFloat vertex"},
      {Dropout{1}, {rows}, "rate must be at least 0 and below 1"},
      {BatchNorm{.epsilon = 0}, {rows}, "epsilon must be above 0"},
      {Merge{}, {image, random_floats({2, 4, 5, 6})}, "may differ only on axis 1"},
      {Subset{2, 5}, {rows}, "not a part of axis 1"},
      {Unstack{0, 3}, {rows}, "cannot be cut into 3 equal parts"},
      {Crop{3, 2}, {image}, "what the crop leaves"},
      {Pad{5, 0, Pad::Mode::Reflect}, {image}, "what there is to reflect"},
      {SpaceToDepth{2}, {image}, "cannot be reshaped"},
      {MultiHeadAttention{3}, {sequence}, "3 heads do not divide 4 features"},
      {PositionalEncoding{4}, {sequence}, "only learned_length rows, is f32[4,4], but [5,4]"},
      {Masked{}, {sequence, random_floats({5, 2})}, "the mask is f32[5,2], but [2,5] was expected"},
      {Lstm{.units = 2, .dropout = 2}, {sequence}, "dropout must be at least 0 and below 1"},
      {ActivationVertex{Activation::Relu, 0.5}, {rows}, "take an alpha"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(refusal([&] { graph_of(std::get<0>(mistake), std::get<1>(mistake)); }),
                AllOf(HasSubstr("vertex 'v'"), HasSubstr(std::get<2>(mistake))));
  }
}

TEST_F(Building, InitialWeightsDependOnlyOnTheSeedAndTheName) {
  g_.add("a", Dense{3}, x_);
  const Tensor alone = g_.build({"a"}, {.seed = 1}).weight("a.weight");
  g_.add("b", Dense{3}, x_);
  const ComputationGraph both = g_.build({"b", "a"}, {.seed = 1});
  EXPECT_TRUE(identical(both.weight("a.weight"), alone));
  EXPECT_FALSE(identical(both.weight("b.weight"), alone));
  EXPECT_FALSE(identical(g_.build({"a"}, {.seed = 2}).weight("a.weight"), alone));
}

TEST_F(Building, WeightsAreReadAndWrittenByCopy) {
  ComputationGraph graph = g_.build({g_.add("a", Dense{1}, x_)});
  const ComputationGraph before = graph;
  Tensor bias = floats({1}, {5});
  graph.set_weight("a.bias", bias);
  bias.mutable_values<float>()[0] = 6;
  graph.weight("a.bias").mutable_values<float>()[0] = 7;
  EXPECT_EQ(graph.weight("a.bias").item<float>(), 5);
  EXPECT_NE(before.weight("a.bias").item<float>(), 5);
  EXPECT_THAT(refusal([&] { graph.set_weight("a.weight", bias); }),
              HasSubstr("is f32[1,4], but was given f32[1]"));
  EXPECT_THAT(refusal([&] { graph.weight("a.b"); }), HasSubstr("among 'a.weight', 'a.bias'"));
}

std::string encoder(GraphBuilder& g, const std::string& x) {
  return g.add("dense", Dense{.units = 1, .bias = false}, x);
}

TEST_F(Building, SharedBlocksHaveOneWeightWhichSumsItsGradientsEvenAfterSaving) {
  const std::string left = g_.block("left", encoder, x_);
  const std::string right = g_.block("right", encoder, g_.input("y", {"batch", 4}));
  g_.share("right", "left");
  const ScratchFolder folder;
  save(g_.build({g_.add("v", ElementWiseVertex{}, left, right)}), folder / "twins.weft");
  const ComputationGraph graph = load(folder / "twins.weft");
  EXPECT_THAT(graph.parameter_names(), ElementsAre("left.dense.weight"));

  const Batch batch({{"x", floats({1, 4}, {1, 2, 3, 4})}, {"y", floats({1, 4}, {10, 20, 30, 40})}},
                    {{"v", floats({1, 1}, {1})}});
  const Tensor gradient =
      Trainer(graph, {.loss = Upstream{}}).gradients(batch).parameters.at("left.dense.weight");
  EXPECT_THAT(gradient.to_vector<float>(), ElementsAre(11, 22, 33, 44));
}

TEST_F(Building, RefusesSharingThatCannotWork) {
  g_.add("b", Dense{3}, g_.add("a", Dense{4}, x_));
  const auto sharing = [&](std::string_view name, std::string_view owner) {
    GraphBuilder copy = g_;
    copy.share(name, owner);
    return refusal([&] { copy.build({"b"}); });
  };
  EXPECT_THAT(sharing("b", "a"),
              HasSubstr("needs 'b.weight' of shape [3,4], but the shared 'a.weight' is [4,4]"));
  EXPECT_THAT(
      sharing("typo", "a"),
      HasSubstr("'typo' is to share the weights of 'a', but nothing of that full name has any"));
  EXPECT_THAT(sharing("b", "typo"), HasSubstr("there is no such weight"));
  EXPECT_THAT(sharing("b", "b"), HasSubstr("goes round in a circle"));
}

class Editing : public Building {
 protected:
  ComputationGraph original_ =
      g_.build({g_.add("head", Dense{2}, g_.add("body", Dense{3}, x_))},
               {.seed = 5, .metadata = Metadata{.class_names = {"cat", "dog"}}});
};

TEST_F(Editing, CuttingKeepsOnlyWhatTheNewOutputNeeds) {
  const ComputationGraph cut = original_.with_outputs({"body"});
  EXPECT_THAT(cut.parameter_names(), ElementsAre("body.weight", "body.bias"));
  EXPECT_TRUE(identical(cut.weight("body.weight"), original_.weight("body.weight")));
  EXPECT_TRUE(cut.metadata().class_names.empty());
}

TEST_F(Editing, AReplacedVertexGetsFreshWeightsAndTheRestKeepTheirs) {
  GraphBuilder edit(original_);
  edit.replace("head", Dense{2});
  const ComputationGraph edited = edit.build({"head"});
  EXPECT_TRUE(identical(edited.weight("body.weight"), original_.weight("body.weight")));
  EXPECT_FALSE(identical(edited.weight("head.weight"), original_.weight("head.weight")));
  EXPECT_TRUE(edited.metadata().class_names.empty());
}

TEST_F(Editing, AWeightThatNoLongerFitsIsNotSilentlyReset) {
  GraphBuilder edit(original_);
  edit.replace("body", Dense{7});
  EXPECT_THAT(refusal([&] { edit.build({"head"}); }),
              HasSubstr("'head.weight' is f32[2,3], but its vertex needs f32[2,7]"));
  edit.remove("head");
  EXPECT_EQ(edit.build({edit.add("other", Dense{5}, "body")}).num_parameters(), 7 * 5 + 5 * 8);
}

TEST(Initializer, HasTheStatedVariance) {
  // The fan-in is 50 * 4 and the fan-out 100 * 4.
  for (const auto& [initializer, variance] :
       std::vector<std::pair<Initializer, double>>{{Initializer::fan_in_uniform(), 1.0 / 600},
                                                   {Initializer::xavier_uniform(), 2.0 / 600},
                                                   {Initializer::xavier_normal(2), 8.0 / 600},
                                                   {Initializer::he_uniform(), 2.0 / 200},
                                                   {Initializer::he_normal(), 2.0 / 200},
                                                   {Initializer::uniform(-3, 3), 3},
                                                   {Initializer::normal(0, 3), 9}}) {
    double squares = 0;
    for (const double value : initializer.generate({100, 50, 4}, Random(1)).to_vector<double>())
      squares += value * value;
    EXPECT_NEAR(squares / 20000, variance, 0.04 * variance);
  }
  EXPECT_THAT(Initializer::constant(2.5).generate({2}, Random(1)).to_vector<float>(),
              ElementsAre(2.5, 2.5));
}

TEST(Initializer, OrthogonalHasOrthonormalRowsOrColumns) {
  const Formula gram{[](Inputs x) { return linear(x[0], x[0]); }};
  const Tensor identity = floats({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1});
  EXPECT_EQ(
      difference(run(gram, {Initializer::orthogonal().generate({3, 8}, Random(1))}), identity), "");
  EXPECT_EQ(
      difference(
          run(gram, {Initializer::orthogonal().generate({8, 3}, Random(1)).transpose({1, 0})}),
          identity),
      "");
}

}  // namespace
}  // namespace weft::test
