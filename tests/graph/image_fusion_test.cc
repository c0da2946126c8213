// Layers of image networks that run as one kernel, or write straight into a concatenation. The
// expected values are those of the plain plan on oneDNN's primitives.
#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

/// Also with one input element made NaN, which must reach the same outputs.
PlanSummary checked_image_plan(const std::function<Value(Value)>& network, const Shape& shape) {
  Tensor x = random_floats(shape);
  const auto graph = graph_of(Formula{[&](Inputs in) { return network(in[0]); }}, {x});
  const Model plain(graph, {.compile = CompileOptions::unoptimized()});
  const Model fused(graph, {.threads = 2, .compile = {.kernels = Kernels::Own}});
  EXPECT_EQ(difference(fused.run(x), plain.run(x), 1e-4), "");
  x.mutable_values<float>()[x.num_elements() / 3] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(difference(fused.run(x), plain.run(x), 1e-4), "");
  return fused.explain(numbered({x}));
}

Value fixed_convolution(Value x, int64_t channels, int64_t kernel, int64_t stride = 1,
                        int64_t groups = 1) {
  const Shape shape = {channels, x.fixed_size(1) / groups, kernel, kernel};
  const float bound = 2 / std::sqrt(static_cast<float>(shape[1] * kernel * kernel));
  return convolve(x, constant(x, random_floats(shape, channels + kernel, -bound, bound)),
                  constant(x, random_floats({channels}, kernel)),
                  {.stride = stride, .padding = kernel / 2}, groups);
}

Value normed_and_rectified(Value x) {
  const Shape shape = {x.fixed_size(1), 1, 1};
  return relu(x * constant(x, random_floats(shape, 1)) + constant(x, random_floats(shape, 2)));
}

TEST(ChannelSlots, BranchesWriteIntoTheirConcatenation) {
  const auto branches = [](Value x) {
    const Value stem = relu(fixed_convolution(x, 16, 3));
    return concatenate({relu(fixed_convolution(stem, 5, 1)), fixed_convolution(stem, 16, 3),
                        fixed_convolution(stem, 7, 3), stem, max_pool(stem, 3, {.padding = 1})},
                       1);
  };
  EXPECT_EQ(count_steps(checked_image_plan(branches, {2, 3, 16, 16}), "concatenate"), 0);
}

TEST(ChannelSlots, OnlyThePartsThatLieElsewhereAreCopied) {
  const auto mixed = [](Value x) {
    const Value made = fixed_convolution(x, 4, 1);
    const Value summed = fixed_convolution(x, 3, 3) + x;
    return concatenate({x, made, made, summed}, 1);
  };
  EXPECT_EQ(count_steps(checked_image_plan(mixed, {2, 3, 5, 4}), "concatenate"), 3);
}

TEST(ChannelSlots, DenseBlocksGrowInPlaceHoweverTheyAreSpelled) {
  for (const bool is_nested : {false, true}) {
    const auto block = [&](Value x) {
      std::vector<Value> features = {fixed_convolution(x, 10, 3)};
      for (int layer = 0; layer < 3; ++layer) {
        const Value all = concatenate(features, 1);
        if (is_nested) features = {all};
        features.push_back(
            fixed_convolution(relu(fixed_convolution(normed_and_rectified(all), 24, 1)), 6, 3));
      }
      return concatenate(features, 1);
    };
    const PlanSummary plan = checked_image_plan(block, {2, 3, 9, 7});
    EXPECT_EQ(count_steps(plan, "concatenate"), 0);
    EXPECT_EQ(count_steps(plan, "rectified_convolution+relu"), 3);
  }
}

TEST(ImageFusion, AnInvertedResidualIsOneKernel) {
  struct Case {
    Shape x;
    int64_t kernel;
    int64_t stride;
  };
  for (const Case& given : std::vector<Case>{{{1, 10, 45, 47}, 3, 1},
                                             {{1, 10, 45, 47}, 3, 2},
                                             {{3, 10, 29, 26}, 5, 2},
                                             {{9, 10, 15, 16}, 5, 1},
                                             {{1, 10, 30, 110}, 1, 3}}) {
    const auto block = [&](Value x) {
      const Value wide = activate(fixed_convolution(x, 70, 1), Activation::Relu6);
      const Value filtered =
          activate(fixed_convolution(wide, 70, given.kernel, given.stride, 70), Activation::Swish);
      const Value narrow = fixed_convolution(filtered, 10, 1);
      return given.stride == 1 ? narrow + x : narrow;
    };
    EXPECT_EQ(count_steps(checked_image_plan(block, given.x),
                          given.stride == 1 ? "inverted_residual+add" : "inverted_residual"),
              1)
        << to_string(given.x);
  }
}

TEST(ImageFusion, InterpolationIsOneKernelForEachAxis) {
  const auto enlarged = [](Value x) {
    for (const int axis : {2, 3}) {
      const auto tap = [&](uint64_t seed) {
        const Shape weights = axis == 2 ? Shape{11, 1} : Shape{11};
        return take(x, constant(x, random_classes({11}, x.fixed_size(axis), seed)), axis) *
               constant(x, random_floats(weights, seed));
      };
      x = tap(1) + tap(2) + tap(3);
    }
    return concatenate({x, fixed_convolution(x, 2, 1)}, 1);
  };
  const PlanSummary plan = checked_image_plan(enlarged, {2, 19, 5, 4});
  EXPECT_EQ(count_steps(plan, "blend"), 2);
  EXPECT_EQ(count_steps(plan, "take") + count_steps(plan, "concatenate"), 0);
}

}  // namespace
}  // namespace weft::test
