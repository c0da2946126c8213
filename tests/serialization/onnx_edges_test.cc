// ONNX's operators at the edges of their definitions. The values are the specification's.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/serialization/onnx_text.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"

namespace weft::test {
namespace {

/// Expects the same with the optional passes and without.
void expect_result(std::string_view graph, const NamedTensors& inputs, const Tensor& expected) {
  for (const CompileOptions& options : {CompileOptions{}, CompileOptions::unoptimized()}) {
    const Model model(import_text(graph), {.compile = options});
    EXPECT_EQ(difference(model.run(inputs).at("y"), expected), "") << graph;
  }
}

TEST(OnnxEdges, CeluTakesANegativeAlpha) {
  // -2 * (exp(-1 / -2) - 1) = -1.29744
  expect_result("m (float[2] x) => (float[2] y) { y = Celu <alpha = -2.0> (x) }",
                {{"x", floats({2}, {-1, 1})}}, floats({2}, {-1.2974425, 1}));
}

TEST(OnnxEdges, ThresholdedReluGivesZeroForNan) {
  expect_result("m (float[3] x) => (float[3] y) { y = ThresholdedRelu(x) }",
                {{"x", floats({3}, {NAN, 1, 2})}}, floats({3}, {0, 0, 2}));
}

TEST(OnnxEdges, ZerosAreQuantisedWithTheScaleOne) {
  expect_result("m (float[2] x) => (float y) { q, y, z = DynamicQuantizeLinear(x) }",
                {{"x", floats({2}, {0, 0})}}, Tensor::scalar(1.0F));
}

TEST(OnnxEdges, AddingZeroMakesMinusZeroPositive) {
  expect_result(R"(m (float[1] x) => (float[1] y) <float zero = {0}> {
      up = Ceil(x)  sum = Add(up, zero)  y = Reciprocal(sum) })",
                {{"x", floats({1}, {-0.5})}}, floats({1}, {INFINITY}));
}

TEST(OnnxEdges, ASampleOutsideThePictureReadsNoPixel) {
  expect_result(
      "m (float[1, 1, 2, 2] x, float[1, 1, 2, 2] at) => (float[1, 1, 1, 2] y) { y = GridSample(x, "
      "at) }",
      {{"x", floats({1, 1, 2, 2}, {NAN, 1, 2, 3})}, {"at", floats({1, 1, 2, 2}, {5, 5, 1, 1})}},
      floats({1, 1, 1, 2}, {0, 0.75}));
}

TEST(OnnxEdges, AKeyThatWhereMasksMayHoldAnything) {
  const std::string_view graph = R"(
      m (float[1, 2, 1] q, float[1, 1, 3] k, float[1, 3, 1] v, bool[3] keep) => (float[1, 2, 1] y)
      <float low = {-1e30}> {
        scores = MatMul(q, k)  kept = Where(keep, scores, low)
        weights = Softmax(kept)  y = MatMul(weights, v) })";
  for (const float garbage : {NAN, INFINITY, 3e38F}) {
    const NamedTensors inputs = {{"q", floats({1, 2, 1}, {1, 1})},
                                 {"k", floats({1, 1, 3}, {1, 1, garbage})},
                                 {"v", floats({1, 3, 1}, {2, 4, 100})},
                                 {"keep", integers({3}, {1, 1, 0})}};
    ASSERT_EQ(count_steps(Model(import_text(graph)).explain(inputs), "attention"), 1);
    expect_result(graph, inputs, floats({1, 2, 1}, {3, 3}));
  }
}

TEST(OnnxEdges, EinsumBroadcastsAnAxisThatItSums) {
  expect_result(
      R"(m (float[2, 3] a, float[2, 1] b) => (float[2] y) { y = Einsum <equation = "ij,ij->i"> (a, b) })",
      {{"a", floats({2, 3}, {1, 2, 3, 4, 5, 6})}, {"b", floats({2, 1}, {2, 10})}},
      floats({2}, {12, 150}));
}

TEST(OnnxEdges, NormsTakeAnEpsilonAndAStashTypeOfZero) {
  expect_result(R"(m (float[1, 1] x) => (float[1, 1] y)
      <float[1] scale = {3}, float[1] shift = {1}, float[1] mean = {2}, float[1] variance = {4}> {
      y = BatchNormalization <epsilon = 0.0> (x, scale, shift, mean, variance) })",
                {{"x", floats({1, 1}, {6})}}, floats({1, 1}, {7}));
  expect_result(R"(m (float[1, 2] x) => (float[1, 2] y) <float[2] scale = {1, 1}> {
      y = LayerNormalization <stash_type = 0> (x, scale) })",
                {{"x", floats({1, 2}, {0, 200})}}, floats({1, 2}, {-1, 1}));
}

TEST(OnnxEdges, ANodeThatNoOutputNeedsBlocksNothing) {
  expect_result(R"(m (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
      odd = com.example.Odd(x)  more = Mul(odd, w)  found = NonZero(x)  y = Neg(x) })",
                {{"x", floats({2}, {1, 2})}}, floats({2}, {-1, -2}));
}

TEST(OnnxEdges, ARefusalCountsTheNodesOfOneOperator) {
  const std::string report = refusal<Unsupported>([] {
    import_text(R"(m (float[2] x) => (float[2] y) {
        a = com.example.Odd(x)  b = Neg(a)  c = com.example.Odd(b)  y = com.example.Odd(c) })");
  });
  EXPECT_THAT(report, testing::HasSubstr("(3 such nodes)"));
  EXPECT_EQ(std::ranges::count(report, '\n'), 1);
}

}  // namespace
}  // namespace weft::test
