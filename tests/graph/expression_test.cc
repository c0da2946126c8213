#include "weft/graph/vertices/expression.h"

#include "tests/core/support.h"
#include "tests/support/folders.h"
#include "weft/core/algebra/array_algebra.h"
#include "weft/core/algebra/expression.h"
#include "weft/core/ndarray.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/training/gradient_check.h"
#include "weft/serialization/model_file.h"

namespace weft {
namespace {

ComputationGraph graph_with(const ExpressionVertex& vertex) {
  GraphBuilder g;
  const std::string x = g.input("x", {"batch", 3});
  const std::string y = g.input("y", {"batch", 1});
  return g.build({g.add("out", vertex, x, y)});
}

class FormulaVertex : public testing::Test {
 protected:
  NdArray<float> run(const ComputationGraph& graph) const {
    return wrap<float>(Model(graph).run({{"x", x_}, {"y", y_}}).at("out"));
  }

  NdArray<float> x_ = array_of<float>({{0.2, 0.4, 0.9}, {0.7, 0.6, 0.3}});
  NdArray<float> y_ = array_of<float>({{-1}, {2}});
};

TEST_F(FormulaVertex, BindsInputsAlphabeticallyUnlessNamed) {
  EXPECT_EQ(run(graph_with({"b - a"})), y_ - x_);
  EXPECT_EQ(run(graph_with({"b - a", {"b", "a"}})), x_ - y_);
}

TEST_F(FormulaVertex, MeansWhatTheSameTextMeansOnArrays) {
  const std::string text =
      "sin(a) + 2*cos(a) + 3*tan(a) + 4*asin(a) + 5*acos(a) + 6*atan(b) + 7*sinh(a) + 8*cosh(a)"
      "+ 9*tanh(b) - asinh(b) - 2*acosh(a + 1) - 3*atanh(a) - 4*exp(a) - 5*ln(a) - 6*log(a/2)"
      "- 7*log1p(a) - 8*expm1(a) + sqrt(a) * abs(b) + sigmoid(b) * relu(b) + erf(a) / softplus(b)"
      "+ square(b) * sign(b) + floor(3*a) - 2*ceil(a) + round(4*a) + min(a, b) * max(a, pi) - -a^b "
      "+ e";
  const auto expected = Expression(text).evaluate(
      ArraysOf<double>(), {{"a", x_.cast<double>()}, {"b", y_.cast<double>()}});
  EXPECT_TRUE(allclose(run(graph_with({text})), expected, {.absolute = 1e-5}));
}

TEST_F(FormulaVertex, HasTheGradientsOfFiniteDifferences) {
  const ComputationGraph graph = graph_with({"a * sigmoid(b) + b^2 / (1 + a^b) + 0.5"});
  const Batch batch = {{{"x", x_}, {"y", y_}}, {{"out", zeros({2, 3})}}};
  const GradientCheck check = check_gradients(graph, {.loss = MeanSquaredError{}}, batch);
  EXPECT_EQ(check.failures, "");
  EXPECT_EQ(check.checked, 8);
}

TEST_F(FormulaVertex, IsSavedAsItsText) {
  const test::ScratchFolder folder;
  const ComputationGraph graph = graph_with({"gate * sigmoid(x) + 0.5", {"x", "gate"}});
  save(graph, folder / "model.weft");
  EXPECT_THAT(test::read_file(folder / "model.weft"),
              testing::HasSubstr("gate * sigmoid(x) + 0.5"));
  const ComputationGraph loaded = load(folder / "model.weft");
  EXPECT_NE(loaded.node("out").vertex.as<ExpressionVertex>(), nullptr);
  EXPECT_EQ(run(loaded), run(graph));
}

TEST_F(FormulaVertex, NamesTheVertexAndTheColumnOfAMistake) {
  EXPECT_THAT([] { graph_with({"a + foo(b)"}); },
              testing::AllOf(refuses("'out'"), refuses("column 5")));
  EXPECT_THAT([] { graph_with({"a + b + c"}); }, refuses("[a,b,c] need 3 inputs"));
  EXPECT_THAT(([] { graph_with({"a + e", {"a", "e"}}); }), refuses("'e' already names"));
  EXPECT_THAT([] { graph_with({"2 * pi"}); }, refuses("no variable"));
}

}  // namespace
}  // namespace weft
