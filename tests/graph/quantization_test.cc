// Quantising graphs, and training with them. tests/conformance checks other people's files.
#include "weft/graph/editing/quantization.h"

#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/graph/editing/head.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/arithmetic.h"
#include "weft/graph/vertices/dense.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// "layer", without a bias.
ComputationGraph layer_of(const Tensor& weight) {
  GraphBuilder g;
  const auto x = g.input("x", {"batch", weight.shape()[1]});
  ComputationGraph graph =
      g.build({g.add("layer", Dense{.units = weight.shape()[0], .bias = false}, x)});
  graph.set_weight("layer.weight", weight);
  return graph;
}

/// The norm of the difference, over that of `expected`.
double relative_error(const Tensor& found, const Tensor& expected) {
  const std::vector<double> a = found.to_vector<double>();
  const std::vector<double> b = expected.to_vector<double>();
  double errors = 0;
  double squares = 0;
  for (size_t i = 0; i < b.size(); ++i) {
    errors += std::pow(a.at(i) - b[i], 2);
    squares += b[i] * b[i];
  }
  return std::sqrt(errors / squares);
}

int64_t steps_that_start_with(const PlanSummary& plan, std::string_view op) {
  return std::ranges::count_if(plan.steps,
                               [&](const auto& step) { return step.op.starts_with(op); });
}

TEST(RoundingVertex, GoesToTheNearestStepAndPassesGradientsWhereItDoesNotClamp) {
  // The steps are 0.5 apart, from (0 - 3) / 2 to (255 - 3) / 2. Ties go to an even multiple.
  const Rounding rounding{.scale = 0.5, .zero = 3};
  const Tensor x = floats({1, 6}, {-9, -0.3, 0.25, 0.75, 125.9, 200});
  EXPECT_THAT(run(rounding, {x}).to_vector<float>(), ElementsAre(-1.5, -0.5, 0, 1, 126, 126));
  EXPECT_THAT(input_gradients(rounding, {x})[0].to_vector<float>(), ElementsAre(0, 1, 1, 1, 1, 0));
  EXPECT_THAT(refusal([&] { run(Rounding{.scale = 0}, {x}); }), HasSubstr("above 0"));
  EXPECT_THAT(refusal([&] { run(Rounding{.zero = 256}, {x}); }), HasSubstr("0..255"));
}

TEST(Quantizing, EachChannelOfAWeightIsRoundedToItsOwn127Steps) {
  Tensor weight = Tensor::zeros(DType::F32, {16, 16});
  weight.rows(0, 1).copy_from(Tensor::scalar(127));
  weight.rows(1, 2).copy_from(Tensor::scalar(-254));
  weight.mutable_values<float>()[1] = 2.4;
  weight.mutable_values<float>()[17] = 7.1;
  const std::vector<float> found =
      quantize(layer_of(weight)).weight("layer.weight").to_vector<float>();
  EXPECT_THAT((std::vector{found[0], found[1], found[16], found[17], found[32]}),
              ElementsAre(127, 2, -254, 8, 0));
}

TEST(Quantizing, TheLargestStepsDoNotSaturate) {
  // Pairs of 255 * 127 overflow the 16 bits that CPUs without VNNI would add them in.
  const ComputationGraph graph = layer_of(Tensor::full(DType::F32, {32, 64}, 127));
  for (const int64_t rows : {1, 40}) {
    const Tensor x = Tensor::full(DType::F32, {rows, 64}, 255);
    const Tensor expected = Tensor::full(DType::F32, {rows, 32}, 64 * 255 * 127);
    for (const Kernels kernels : {Kernels::Auto, Kernels::OneDnn}) {
      const auto error = [&](const QuantizationOptions& options) {
        const Model model(quantize(graph, options), {.compile = {.kernels = kernels}});
        return relative_error(model.run(x), expected);
      };
      EXPECT_LT(error({.calibration = {{{"x", x}}}}), 1e-6);
      EXPECT_LT(error({}), 1e-6);
      EXPECT_LT(error({.bits = 4}), 0x1p-11);  // Its scales are f16.
    }
  }
}

TEST(Quantizing, TheErrorIsThatOfRoundingAndARowDoesNotDependOnTheOthers) {
  // Rounding a uniform number to one of n steps gives a relative error of 1 / n, and errors add as
  // squares: 1/254 and 1/254 with 8 bits, and 1/15 and 1/254 with 4.
  const ComputationGraph graph = layer_of(random_floats({70, 96}, 1));
  Tensor x = random_floats({37, 96}, 2);
  for (float& value : x.mutable_values<float>().last(96)) value *= 1000;
  const Tensor expected = Model(graph).run(x);
  for (const auto& [bits, error] : {std::pair(8, 0.0056), std::pair(4, 0.067)}) {
    const Model model(quantize(graph, {.bits = bits}));
    const Tensor found = model.run(x);
    EXPECT_NEAR(relative_error(found.rows(0, 36), expected.rows(0, 36)), error, error / 5);
    EXPECT_EQ(difference(model.run(x.rows(3, 4)), found.rows(3, 4)), "");
  }
}

TEST(Quantizing, CalibratedConvolutionsPassIntegersToEachOther) {
  const ComputationGraph graph = picture_network();
  const NamedTensors inputs = {{"input", random_floats({8, 3, 12, 9})}};
  const Model model(quantize(graph, {.calibration = {inputs}}));
  const PlanSummary plan = model.explain(inputs);
  EXPECT_EQ(steps_that_start_with(plan, "integer_convolution"), 2) << to_string(plan);
  EXPECT_EQ(steps_that_start_with(plan, "quantize"), 1) << to_string(plan);
  EXPECT_EQ(steps_that_start_with(plan, "dequantize"), 0) << to_string(plan);
  EXPECT_LT(relative_error(model.run(inputs).at("logits"), Model(graph).run(inputs).at("logits")),
            0.02);
}

TEST(Quantizing, KeptWeightsAndTheOriginalStayAsTheyWere) {
  const ComputationGraph graph = picture_network();
  const NamedTensors before = graph.weights();
  const ComputationGraph result = quantize(
      graph, {.calibration = {{{"input", random_floats({8, 3, 6, 6})}}}, .keep = {"conv1.*"}});
  EXPECT_EQ(difference(graph.weights(), before, 0), "");
  EXPECT_EQ(difference(result.weight("conv1.weight"), before.at("conv1.weight"), 0), "");
  EXPECT_NE(difference(result.weight("conv2.weight"), before.at("conv2.weight")), "");
}

TEST(Quantizing, WhatCannotBeDoneIsRefusedByName) {
  Tensor weight = random_floats({16, 16});
  const ComputationGraph graph = layer_of(weight);
  EXPECT_THAT(refusal([&] { quantize(graph, {.bits = 5}); }), HasSubstr("not 5"));
  EXPECT_THAT(refusal([&] { quantize(graph, {.keep = {"lair*"}}); }), HasSubstr("'lair*'"));
  EXPECT_THAT(refusal([&] { quantize(graph, {.bits = 4, .for_training = true}); }),
              HasSubstr("8 bits"));
  EXPECT_THAT(refusal([&] { quantize(quantize(graph)); }), HasSubstr("nothing to quantise"));
  weight.mutable_values<float>()[5] = std::numeric_limits<float>::infinity();
  EXPECT_THAT(refusal([&] { quantize(layer_of(weight)); }),
              HasSubstr("'layer.weight': it holds a number that is not finite"));
}

TEST(QuantizedTraining, GradientsPassThroughAQuantisedLayer) {
  // The gradient of the sum of x W' is the sum of W's rows.
  for (const int bits : {8, 4}) {
    const ComputationGraph body = quantize(layer_of(random_floats({8, 32})), {.bits = bits});
    GraphBuilder g(body);
    g.remove("x");
    g.add("x", Dense{.units = 32}, g.input("raw", {"batch", 2}));
    Trainer trainer(g.build({"layer"}), {.loss = Upstream{}});
    const NamedTensors gradients =
        trainer.gradients({random_floats({1, 2}), Tensor::full(DType::F32, {1, 8}, 1)}).parameters;
    std::vector<float> sums(32);
    for (size_t i = 0; const float value : body.weight("layer.weight").to_vector<float>())
      sums[i++ % 32] += value;
    EXPECT_EQ(difference(gradients.at("x.bias"), Tensor::of({32}, sums)), "");
    EXPECT_THAT(gradients.names(), testing::UnorderedElementsAre("x.weight", "x.bias"));
  }
}

TEST(QuantizedTraining, ANewHeadLearnsOnABodyThatStaysAsItIs) {
  const Tensor x = random_floats({8, 3, 6, 6});
  const Tensor labels = random_classes({8}, 2);
  const ComputationGraph body = quantize(picture_network(), {.calibration = {{{"input", x}}}});
  Trainer trainer(replace_head(body, {.units = 2}).graph,
                  {.loss = CrossEntropy{}, .updater = AdamW{.learning_rate = 0.05}});
  const double before = trainer.evaluate(Dataset(x, labels));
  for (int step = 0; step < 100; ++step) trainer.step(x, labels);
  EXPECT_LT(trainer.evaluate(Dataset(x, labels)), before / 2);
  EXPECT_EQ(difference(trainer.graph().weight("conv2.weight"), body.weight("conv2.weight"), 0), "");
}

TEST(QuantizedTraining, WeightsLearnThroughTheirRoundingAndFinishingChangesNoResult) {
  const Tensor x = random_floats({64, 16}, 1);
  const Tensor y = Model(layer_of(random_floats({16, 16}, 2))).run(x);
  const ComputationGraph start = quantize(layer_of(random_floats({16, 16}, 3)),
                                          {.calibration = {{{"x", x}}}, .for_training = true});
  Trainer trainer(start, {.loss = MeanSquaredError{}, .updater = AdamW{.learning_rate = 0.03}});
  for (int step = 0; step < 300; ++step) trainer.step(x, y);

  const Model finished(finish_quantization(trainer.graph()));
  EXPECT_LT(relative_error(finished.run(x), y), 0.02);
  EXPECT_EQ(difference(finished.run(x), Model(trainer.graph()).run(x)), "");
  EXPECT_EQ(steps_that_start_with(finished.explain({{"x", x}}), "integer_product"), 1);
}

}  // namespace
}  // namespace weft::test
