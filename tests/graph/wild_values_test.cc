// An optimisation changes rounding and nothing else, even at NaN, infinities and huge outliers.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include "tests/support/graphs.h"
#include "tests/support/op_cases.h"
#include "tests/support/vertex_cases.h"
#include "weft/core/random.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/convolution.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

constexpr float kInfinite = std::numeric_limits<float>::infinity();
constexpr std::array kWildValues = {NAN, kInfinite, -kInfinite, 1e6F, -0.0F};

std::vector<float> results(const Model& model, const NamedTensors& inputs) {
  return model.run(inputs).at("v").to_vector<float>();
}

/// Spoils one element of one input at a time. The plain plan tells which outputs depend on it:
/// those that any of the wild values changes.
void expect_only_rounding_with(Kernels kernels, const ComputationGraph& graph,
                               const NamedTensors& inputs, std::span<const float> wild_values) {
  constexpr uint64_t kElements = 3;
  const Model fast(graph, {.compile = {.kernels = kernels}});
  const Model plain(graph, {.compile = CompileOptions::unoptimized()});
  const std::vector<float> usual = results(plain, inputs);
  for (const auto& [name, tensor] : inputs) {
    for (uint64_t draw = 0; draw < kElements && tensor.dtype() == DType::F32 && name != "mask";
         ++draw) {
      const size_t element = Random(7).fork(name).bits(draw) % tensor.num_elements();
      std::vector<bool> depends(usual.size());
      std::vector<std::vector<float>> found;
      for (const float wild : wild_values) {
        Tensor spoiled = tensor.clone();
        spoiled.mutable_values<float>()[element] = wild;
        NamedTensors given = inputs;
        given.set(name, spoiled);
        const std::vector<float> expected = results(plain, given);
        found.push_back(results(fast, given));
        for (size_t i = 0; i < usual.size(); ++i) {
          ASSERT_EQ(std::isfinite(found.back()[i]), std::isfinite(expected[i]))
              << wild << " at " << element << " of input " << name << " gives " << found.back()[i]
              << " for " << expected[i] << " at " << i;
          if (expected[i] != usual[i]) depends[i] = true;
        }
      }
      for (const std::vector<float>& each : found) {
        for (size_t i = 0; i < usual.size(); ++i) {
          if (depends[i]) continue;
          ASSERT_NEAR(each[i], usual[i], 1e-4 * (1 + std::abs(usual[i])))
              << element << " of input " << name << ", at " << i;
        }
      }
    }
  }
}

void expect_only_rounding(const ComputationGraph& graph, const NamedTensors& inputs,
                          std::span<const float> wild_values = kWildValues) {
  for (const Kernels kernels : {Kernels::Own, Kernels::OneDnn})
    expect_only_rounding_with(kernels, graph, inputs, wild_values);
}

TEST(WildValues, ChangeOnlyWhatTheyShouldInEveryVertex) {
  for (const VertexCase& each : vertex_cases()) {
    SCOPED_TRACE(each.name);
    // It refuses a number that is no category.
    if (each.name == "category_embedding") continue;
    // Its kernel skips blocks of later values, which the plain product would multiply by 0.
    if (each.name != "attention_grouped") expect_only_rounding(each.graph(), each.inputs());
  }
}

TEST(WildValues, ChangeOnlyWhatTheyShouldInEveryOp) {
  for (const OpCase& each : op_cases()) {
    SCOPED_TRACE(each.name);
    const std::string message = refusal<Error>([&] {
      expect_only_rounding(graph_of(Formula{each.compute}, each.inputs()), numbered(each.inputs()));
    });
    // One case checks its own input.
    EXPECT_TRUE(message == "nothing was thrown" || message.ends_with("too large")) << message;
  }
}

TEST(WildValues, StayInTheirWindowsInEveryKindOfConvolution) {
  const std::array huge = {NAN, kInfinite, -kInfinite, -3e37F, 1e6F, 1e4F};
  for (const Activation activation : {Activation::Identity, Activation::Relu, Activation::Relu6}) {
    for (const Conv2d& kind :
         {Conv2d{.channels = 64, .kernel = 3, .padding = 1},
          Conv2d{.channels = 16, .kernel = 5, .padding = 2},
          Conv2d{.channels = 32, .kernel = 3, .stride = 2},
          Conv2d{.channels = 32, .kernel = 3, .groups = 2},
          Conv2d{.channels = 32, .kernel = 3, .groups = 32}, Conv2d{.channels = 32, .kernel = 1}}) {
      Conv2d convolution = kind;
      convolution.activation = activation;
      const std::vector<Tensor> inputs = {random_floats({1, 32, 30, 29})};
      SCOPED_TRACE(join_text(Vertex(convolution).attributes()));
      expect_only_rounding(graph_of(convolution, inputs), numbered(inputs), huge);
    }
  }
}

TEST(WildValues, AConvolutionWithoutNegativeNumbersGivesNone) {
  Tensor x = random_floats({1, 32, 32, 32}, 1, -1, 1);
  Tensor weight = random_floats({32, 32, 3, 3}, 2, -50, 1);
  for (Tensor* tensor : {&x, &weight}) {
    for (float& value : tensor->mutable_values<float>()) value = std::max(value, 0.0F);
  }
  ComputationGraph graph =
      graph_of(Conv2d{.channels = 32, .kernel = 3, .padding = 1, .bias = false}, {x});
  graph.set_weight("v.weight", weight);
  const Formula computed{[](Inputs v) { return convolve(v[0], v[1], {}, {.padding = 1}); }};
  for (const Tensor& y : {Model(graph).run(x), run(computed, {x, weight})})
    EXPECT_EQ(std::ranges::min(y.to_vector<float>()), 0);
}

TEST(WildValues, Relu6IsExactAfterAGroupedConvolution) {
  const Tensor x = Tensor::full(DType::F32, {1, 4, 8, 8}, 1e-4);
  ComputationGraph graph = graph_of(
      Conv2d{
          .channels = 4, .kernel = 2, .groups = 2, .activation = Activation::Relu6, .bias = false},
      {x});
  graph.set_weight("v.weight", Tensor::full(DType::F32, {4, 2, 2, 2}, 0.125));
  EXPECT_FLOAT_EQ(Model(graph).run(x).to_vector<float>()[0], 1e-4F);
}

}  // namespace
}  // namespace weft::test
