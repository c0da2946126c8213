// What an edit keeps, and what the tools for looking into a trained graph give.
#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/graphs.h"
#include "weft/graph/evaluation/regression.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/normalization.h"

namespace weft::test {
namespace {

ComputationGraph trained_dense() {
  GraphBuilder g;
  ComputationGraph graph = g.build({g.add("y", Dense{1}, g.input("x", {"batch", 2}))},
                                   {.metadata = Metadata{.class_names = {"no", "yes"}}});
  graph.set_weights({{"y.weight", floats({1, 2}, {3, 4})}, {"y.bias", floats({1}, {5})}});
  return graph;
}

TEST(Replace, TheSameVertexOnOtherInputsKeepsItsWeights) {
  GraphBuilder g(trained_dense());
  g.replace("y", Dense{1}, {g.add("dropout", Dropout{.rate = 0.5}, "x")});
  const ComputationGraph edited = g.build({"y"});
  EXPECT_EQ(Model(edited).run(floats({1, 2}, {1, 10})).item<float>(), 3 + 40 + 5);
  EXPECT_THAT(edited.metadata().class_names, testing::ElementsAre("no", "yes"));
}

TEST(Replace, GivesFreshWeightsInPlaceOrForAnotherWidth) {
  GraphBuilder in_place(trained_dense());
  in_place.replace("y", Dense{1});
  EXPECT_NE(in_place.build({"y"}).weight("y.bias").item<float>(), 5);

  GraphBuilder wider(trained_dense());
  wider.replace("y", Dense{1}, {wider.add("hidden", Dense{7}, "x")});
  const ComputationGraph edited = wider.build({"y"});
  EXPECT_EQ(edited.weight("y.weight").shape(), (Shape{1, 7}));
  EXPECT_NE(edited.weight("y.bias").item<float>(), 5);
}

TEST(InferenceGradients, UseTheRunningStatisticsAndNoDropout) {
  GraphBuilder g;
  const auto kept = g.add("dropout", Dropout{.rate = 0.9}, g.input("x", {"batch", 1}));
  ComputationGraph graph = g.build({g.add("norm", BatchNorm{}, kept)});
  graph.set_weight("norm.running_var", floats({1}, {4}));
  const Batch batch(floats({3, 1}, {1, 2, 3}), floats({3, 1}, {2, 4, 6}));
  const LossGradients found = Trainer(graph, {.loss = Upstream{}}).inference_gradients(batch);
  EXPECT_EQ(difference(found.inputs.at("x"), floats({3, 1}, {1, 2, 3})), "");
}

TEST(RegressionLabels, AMissingOneIsRefusedUnlessItIsMasked) {
  const Tensor predictions = floats({2}, {1, 2});
  const Tensor labels = floats({2}, {3, NAN});
  RegressionMetrics metrics;
  EXPECT_THAT(refusal([&] { metrics.add(predictions, labels); }), testing::HasSubstr("row 1"));
  metrics.add(predictions, labels, integers({2}, {1, 0}));
  EXPECT_EQ(metrics.mean_squared_error(), 4);
}

}  // namespace
}  // namespace weft::test
