// weft's own products, against sums in double precision and against oneDNN's kernels.
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"
#include "weft/ops/activation.h"
#include "weft/ops/ir/function_builder.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

using testing::Contains;
using testing::Field;

/// Runs `compute` on `inputs`, of which those after the first are constants if `packs`.
Tensor run_on(std::string_view kernel, const std::function<Value(Inputs)>& compute,
              const std::vector<Tensor>& inputs, bool packs) {
  const std::vector<Tensor> given(inputs.begin(), packs ? inputs.begin() + 1 : inputs.end());
  const Formula formula{[&](Inputs x) {
    std::vector<Value> all(x.begin(), x.end());
    while (all.size() < inputs.size()) all.push_back(constant(x[0], inputs[all.size()]));
    return compute(all);
  }};
  const Model model(graph_of(formula, given));
  EXPECT_THAT(
      model.explain(numbered(given)).steps,
      Contains(Field(&PlanSummary::Step::implementation, testing::EndsWith(std::string(kernel)))));
  return model.run(numbered(given)).at("v");
}

Tensor exact_product(const Tensor& left, const Tensor& right) {
  const Formula in_doubles{[](Inputs x) {
    return cast(matmul(cast(x[0], DType::F64), cast(x[1], DType::F64)), DType::F32);
  }};
  return run(in_doubles, {left, right});
}

TEST(OwnProduct, IsRightAtEveryEdgeOfItsTilesAndBlocks) {
  const std::vector<std::array<int64_t, 3>> sizes = {
      {1, 1, 1},     {1, 900, 70},  {2, 3, 7},     {3, 5, 8},      {4, 17, 9},     {5, 4, 16},
      {6, 2, 31},    {7, 33, 48},   {13, 385, 65}, {49, 20, 130},  {55, 800, 300}, {500, 9, 1},
      {1000, 7, 40}, {2500, 3, 20}, {2, 70, 150},  {300, 260, 100}};
  for (const auto [rows, depth, columns] : sizes) {
    const Tensor left = random_floats({rows, depth}, 1);
    const Tensor right = random_floats({depth, columns}, 2);
    const Tensor expected = exact_product(left, right);
    for (int variant = 0; variant < 8; ++variant) {
      const auto stored = [&](const Tensor& matrix, int bit) {
        return (variant & bit) != 0 ? matrix.transpose({1, 0}).contiguous() : matrix;
      };
      const auto compute = [&](Inputs x) {
        const auto seen = [&](Value matrix, int bit) {
          return (variant & bit) != 0 ? swap_axes(matrix, 0, 1) : matrix;
        };
        return matmul(seen(x[0], 1), seen(x[1], 2));
      };
      EXPECT_EQ(
          difference(run_on("gemm", compute, {stored(left, 1), stored(right, 2)}, variant >= 4),
                     expected, 3e-5),
          "")
          << rows << 'x' << depth << 'x' << columns << ", variant " << variant;
    }
  }
}

TEST(OwnProduct, SharesOutTheDepthWhereThatIsLongest) {
  const std::vector<Tensor> inputs = {random_floats({3001, 57}, 1), random_floats({3001, 35}, 2)};
  const Formula formula{[](Inputs x) { return matmul(swap_axes(x[0], 0, 1), x[1]); }};
  const Model model(graph_of(formula, inputs), {.threads = 3});
  EXPECT_EQ(model.explain(numbered(inputs)).steps.at(0).implementation, "weft:deep_gemm");
  EXPECT_EQ(difference(model.run(numbered(inputs)).at("v"),
                       exact_product(inputs[0].transpose({1, 0}), inputs[1]), 1e-4),
            "");
}

TEST(OwnProduct, TakesAGradientThroughAReluAsItsEpilogue) {
  // Only the shallower product may write over the ReLU's result.
  for (const int64_t units : {21, 500}) {
    const std::vector<Tensor> inputs = {random_floats({40, 37}, 1), random_floats({units, 37}, 2)};
    const ComputationGraph graph =
        graph_of(Formula{[](Inputs x) { return linear(relu(x[0]), x[1]); }}, inputs);
    const Batch batch(numbered(inputs), {{"v", random_floats({40, units}, 3)}});
    Trainer fused(graph, {.loss = Upstream{}});
    Trainer plain(graph, {.loss = Upstream{}, .compile = CompileOptions::unoptimized()});
    EXPECT_EQ(difference(fused.gradients(batch).inputs, plain.gradients(batch).inputs, 1e-4), "");
  }
  GraphBuilder g;
  const auto hidden =
      g.add("hidden", Dense{.units = 9, .activation = Activation::Relu}, g.input("x", {4, 3}));
  Trainer trainer(g.build({g.add("out", Dense{.units = 2}, hidden)}), {.loss = CrossEntropy{}});
  EXPECT_EQ(
      count_steps(trainer.explain({random_floats({4, 3}), random_classes({4}, 2)}), "matmul+gate"),
      1);
}

TEST(OwnProduct, BroadcastsItsLeadingAxes) {
  const std::vector<Tensor> inputs = {random_floats({3, 1, 7, 5}, 1), random_floats({4, 5, 19}, 2)};
  EXPECT_EQ(difference(run_on(
                           "weft:gemm", [](Inputs x) { return matmul(x[0], x[1]); }, inputs, false),
                       exact_product(inputs[0], inputs[1])),
            "");
}

TEST(OwnProduct, FinishesAsTheSeparateOpsDo) {
  using enum Activation;
  const std::vector<Tensor> inputs = {random_floats({2, 9, 400}, 1), random_floats({21, 400}, 2),
                                      random_floats({21}, 3), random_floats({2, 9, 21}, 4)};
  for (const Activation activation :
       {Relu, Relu6, Sigmoid, Tanh, Gelu, GeluTanh, Swish, HardSwish}) {
    const auto in_type = [&](DType dtype) {
      return [=](Inputs x) {
        const Value sums = cast(linear(x[0], x[1], x[2]) + x[3], dtype);
        return cast(activate(sums, activation), DType::F32) * x[2] + x[3];
      };
    };
    EXPECT_EQ(difference(run_on("weft:gemm", in_type(DType::F32), inputs, false),
                         run(Formula{in_type(DType::F64)}, inputs), 2e-6),
              "")
        << enum_names(activation)[static_cast<size_t>(activation)];
  }
}

TEST(OwnProduct, KeepsNanThroughEveryActivation) {
  using enum Activation;
  const std::vector<Tensor> inputs = {floats({1, 1}, {std::nanf("")}), random_floats({1, 17})};
  for (const Activation activation :
       {Relu, Relu6, Sigmoid, Tanh, Gelu, GeluTanh, Swish, HardSwish}) {
    const auto compute = [=](Inputs x) { return activate(matmul(x[0], x[1]), activation); };
    EXPECT_THAT(run_on("weft:gemm", compute, inputs, true).to_vector<float>(),
                testing::Each(testing::IsNan()));
  }
}

/// Also compares the gradients of all inputs.
void expect_same_as_on_onednn(std::string_view kernel, const std::function<Value(Inputs)>& compute,
                              const std::vector<Tensor>& inputs) {
  const ComputationGraph graph = graph_of(Formula{compute}, inputs);
  const CompileOptions onednn = CompileOptions::unoptimized();
  const Tensor expected = Model(graph, {.compile = onednn}).run(numbered(inputs)).at("v");
  for (const bool packs : {false, true})
    EXPECT_EQ(difference(run_on(kernel, compute, inputs, packs), expected, 1e-4), "");
  const Batch batch(numbered(inputs), {{"v", random_floats(expected.shape(), 9)}});
  EXPECT_EQ(
      difference(Trainer(graph, {.loss = Upstream{}}).gradients(batch).inputs,
                 Trainer(graph, {.loss = Upstream{}, .compile = onednn}).gradients(batch).inputs,
                 2e-4),
      "");
}

TEST(OwnProduct, ServesAConvolutionOfOneCell) {
  expect_same_as_on_onednn(
      "weft:gemm", [](Inputs x) { return tanh(convolve(x[0], x[1], x[2])); },
      {random_floats({3, 37, 5, 7}, 1), random_floats({50, 37, 1, 1}, 2), random_floats({50}, 3)});
}

TEST(OwnConvolution, AgreesWithOneDnnOnRandomWindows) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    uint64_t draws = 0;
    const auto next = [&](int64_t low, int64_t high) {
      return low + static_cast<int64_t>(Random(seed).bits(draws++) % (high - low + 1));
    };
    const bool is_depthwise = seed % 2 == 0;
    const int64_t in = next(2, 37);
    const int64_t out = is_depthwise ? in : next(1, 70);
    const int axes = seed % 5 == 0 ? 1 : 2;
    const auto each = [&](int64_t low, int64_t high) {
      std::vector<int64_t> numbers(axes);
      for (int64_t& number : numbers) number = next(low, high);
      return numbers;
    };
    const Window window{each(1, 3), Padding::uneven(each(0, 4), each(1, 4)), each(1, 2)};
    const std::vector<Tensor> inputs = {
        random_floats(Shape{next(1, 3), in}.append(Shape(each(9, 23))), 1),
        random_floats(Shape{out, is_depthwise ? 1 : in}.append(
                          Shape(seed % 4 == 0 ? each(3, 3) : each(1, 5))),
                      2),
        random_floats({out}, 3)};
    const auto compute = [&](Inputs x) {
      return activate(convolve(x[0], x[1], x[2], window, is_depthwise ? in : 1),
                      seed % 3 == 0 ? Activation::Relu6 : Activation::HardSwish);
    };
    const Model onednn(graph_of(Formula{compute}, inputs),
                       {.compile = CompileOptions::unoptimized()});
    EXPECT_EQ(difference(run_on(is_depthwise ? "weft:depthwise" : "weft:gathered_gemm", compute,
                                inputs, true),
                         onednn.run(numbered(inputs)).at("v"), 1e-4),
              "");
  }
}

TEST(Winograd, TransformsAConstantWeightOnceAndFinishesItsTiles) {
  const auto compute = [](Inputs x) {
    return activate(convolve(x[0], x[1], x[2], {.padding = 1}) + x[3], Activation::Swish);
  };
  expect_same_as_on_onednn(
      "weft:winograd", compute,
      {random_floats({4, 32, 19, 20}, 1), random_floats({80, 32, 3, 3}, 2, -0.1F, 0.1F),
       random_floats({80}, 3), random_floats({4, 80, 19, 20}, 4)});
}

Value attend(Inputs x) {
  return internal::emit("attention", {x.begin(), x.end()}, {{"scale", 0.3}, {"zero_if_barred", 1}});
}

TEST(Attention, EqualsItsPartsOverSeveralBlocksOfQueries) {
  expect_same_as_on_onednn("weft:attention", attend,
                           {random_floats({1, 3, 150, 9}, 1), random_floats({1, 3, 270, 9}, 2),
                            random_floats({1, 3, 270, 21}, 3)});
}

TEST(Attention, BroadcastsKeysAndBias) {
  for (const Shape& bias : {Shape{2, 1, 1, 5}, Shape{7, 5}}) {
    expect_same_as_on_onednn("weft:attention", attend,
                             {random_floats({2, 4, 7, 8}, 1), random_floats({2, 1, 5, 8}, 2),
                              random_floats({5, 3}, 3), random_floats(bias, 4)});
  }
}

TEST(Attention, GivesZerosForABarredQueryAndKeepsNan) {
  constexpr float kBarred = -std::numeric_limits<float>::infinity();
  const Tensor found =
      run_on("weft:attention", attend,
             {floats({3, 1}, {1, 1, std::nanf("")}), floats({2, 1}, {1, 2}),
              floats({2, 1}, {10, 20}), floats({3, 2}, {kBarred, 0, kBarred, kBarred, 0, 0})},
             false);
  EXPECT_EQ(difference(found, floats({3, 1}, {20, 0, std::nanf("")})), "");
}

}  // namespace
}  // namespace weft::test
