// Winograd's kernels against oneDNN's direct ones.
#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/ops/math.h"
#include "weft/ops/neural.h"

namespace weft::test {
namespace {

int64_t winograd_steps(const PlanSummary& plan) {
  return std::ranges::count(plan.steps, "weft:winograd", &PlanSummary::Step::implementation);
}

TEST(Winograd, AgreesWithTheDirectKernelsInAllThreePasses) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    uint64_t draws = 0;
    const auto next = [&](int64_t low, int64_t high) {
      return low + static_cast<int64_t>(Random(seed).bits(draws++) % (high - low + 1));
    };
    const Shape x = {next(7, 9), 16 * next(1, 3), next(11, 14), next(11, 17)};
    const int64_t channels = 16 * next(1, 3);
    const int64_t kernel = seed % 4 < 2 ? 3 : 5;
    const Window window{.padding =
                            Padding::uneven({next(0, 3), next(0, 2)}, {next(0, 1), next(0, 3)})};
    // The square makes the gradients depend on the forward pass, and smooths the relu's corner.
    const Formula layer{[&](Inputs v) {
      return square(seed % 2 == 0 ? convolve(v[0], v[1], {}, window) - sum(v[2]) - v[3]
                                  : relu(convolve(v[0], v[1], v[2], window) + v[3]));
    }};
    const auto length = [&](int axis) {
      return x[axis + 2] + window.padding.before.values[axis] + window.padding.after.values[axis] -
             kernel + 1;
    };
    const Shape y = {x[0], channels, length(0), length(1)};
    const std::vector<Tensor> inputs = {
        random_floats(x, 1), random_floats({channels, x[1], kernel, kernel}, 2, -0.1F, 0.1F),
        random_floats({channels}, 3, -0.1F, 0.1F), random_floats(y, 5)};
    const ComputationGraph graph = graph_of(layer, inputs);
    const Batch batch(numbered(inputs), {{"v", random_floats(y, 4, -0.1F, 0.1F)}});

    Trainer fast(graph, {.loss = Upstream{}, .threads = static_cast<int>(1 + seed % 3)});
    Trainer direct(graph, {.loss = Upstream{}, .compile = {.winograd = false}});
    EXPECT_GT(winograd_steps(fast.explain(batch)), 0);
    EXPECT_EQ(winograd_steps(direct.explain(batch)), 0);
    EXPECT_EQ(difference(fast.gradients(batch).inputs, direct.gradients(batch).inputs, 1e-4), "");
  }
}

}  // namespace
}  // namespace weft::test
