// A model holds a large weight only as its kernel packed it, and the graph still has it to give.
#include <map>
#include <memory>

#include <gtest/gtest.h>

#include "tests/support/graphs.h"
#include "weft/graph/graph_data.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

/// One weight for each way of packing.
ComputationGraph graph_of_large_weights() {
  GraphBuilder g;
  auto x = g.add("winograd", Conv2d{.channels = 32, .kernel = 3, .padding = 1},
                 g.input("x", {"batch", 16, 16, 16}));
  x = g.add("gathered", Conv2d{.channels = 70, .kernel = 3, .stride = 4}, x);
  x = g.add("pointwise", Conv2d{.channels = 180, .kernel = 1}, x);
  x = g.add("depthwise", Conv2d{.channels = 180, .kernel = 5, .padding = 2, .groups = 180}, x);
  x = g.add("dense", Dense{.units = 67}, g.add("flat", Flatten{}, x));
  return g.build({g.add("left", Dense{.units = 65}, x), g.add("right", Dense{.units = 90}, x)});
}

TEST(WeightLoans, PackedWeightsAreFreedAndComeBackBitForBit) {
  const ComputationGraph graph = graph_of_large_weights();
  const NamedTensors before = graph.weights();
  std::map<std::string, std::weak_ptr<void>> memory;
  for (const auto& [name, weight] : graph.data().weights)
    memory[name] = weight.tensor.get().owner();

  Model(graph, {.compile = {.kernels = Kernels::Own}}).run({{"x", random_floats({1, 16, 16, 16})}});
  for (const auto& [name, weight] : before) {
    EXPECT_EQ(memory[name].expired(), name.ends_with("weight")) << name;
    EXPECT_EQ(difference(graph.weight(name), weight, 0), "") << name;
  }
}

TEST(WeightLoans, LaterPlansAndModelsUnpackWhatTheyNeed) {
  const ComputationGraph graph = graph_of_large_weights();
  const NamedTensors inputs = {{"x", random_floats({3, 16, 16, 16})}};
  const NamedTensors expected =
      Model(graph_of_large_weights(), {.compile = CompileOptions::unoptimized()}).run(inputs);
  const Model first(graph, {.compile = {.kernels = Kernels::Own}});
  first.run({{"x", inputs.at("x").rows(0, 1)}});
  EXPECT_EQ(difference(first.run(inputs), expected), "");
  EXPECT_EQ(
      difference(Model(graph, {.compile = {.kernels = Kernels::OneDnn}}).run(inputs), expected),
      "");
}

}  // namespace
}  // namespace weft::test
