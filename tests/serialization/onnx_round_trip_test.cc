// Graphs that are exported and imported again.
#include <cstdlib>

#include "tests/serialization/checks.h"
#include "tests/support/graphs.h"
#include "tests/support/vertex_cases.h"
#include "weft/core/ndarray.h"
#include "weft/graph/graph_data.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;

class OnnxRoundTrip : public testing::Test {
 protected:
  ComputationGraph reload(const ComputationGraph& graph, const OnnxSaveOptions& options = {}) {
    save_onnx(graph, path_, options);
    return load_onnx(path_);
  }

  static ComputationGraph network() {
    GraphBuilder g;
    auto x =
        g.add("conv", Conv2d{.channels = 4, .kernel = 3}, g.input("x", {"batch", 2, "h", "w"}));
    x = g.add("drop", Dropout{0}, g.add("norm", BatchNorm{.activation = Activation::Relu}, x));
    return g.build({g.add("logits", Dense{3}, g.add("pool", GlobalAveragePool{}, x))});
  }

  const ScratchFolder folder_;
  const std::filesystem::path path_ = folder_ / "m.onnx";
};

TEST_F(OnnxRoundTrip, EveryVertexKeepsItsResultsItsWeightsAndTheirGradients) {
  for (const VertexCase& each : vertex_cases()) {
    SCOPED_TRACE(each.name);
    ComputationGraph graph = each.graph();
    ComputationGraph again = reload(graph);
    const NamedTensors outputs = Model(graph).run(each.inputs());
    EXPECT_EQ(difference(Model(again).run(each.inputs()), outputs, 1e-4), "");
    ASSERT_THAT(again.parameter_names(), UnorderedElementsAreArray(graph.parameter_names()));
    ASSERT_THAT(again.state_names(), UnorderedElementsAreArray(graph.state_names()));
    if (graph.parameter_names().empty()) continue;

    // A loss skips padding, which ONNX does not mark. Only the first example has none.
    Tensor upstream = random_floats(outputs.at("v").shape());
    if (each.masked) upstream.rows(1, upstream.shape()[0]).copy_from(Tensor::scalar(0));
    const Batch batch(each.inputs(), {{"v", upstream}});
    const auto gradients = [&](ComputationGraph& of) {
      of.hold_statistics();
      return Trainer(of, {.loss = Upstream{}, .updater = NoUpdate{}}).gradients(batch).parameters;
    };
    const NamedTensors found = gradients(again);
    for (const auto& [name, expected] : gradients(graph)) {
      // A softmax ignores what is added to all its scores, so both hold only the rounding of 0.
      if (name.ends_with("key.bias")) {
        EXPECT_LT(max(abs(NdArray<float>(found.at(name)))), 1e-6) << name;
      } else {
        EXPECT_EQ(difference(found.at(name), expected, 1e-4), "") << name;
      }
    }
  }
}

TEST_F(OnnxRoundTrip, TrainingGoesOnAsIfTheGraphHadNeverLeft) {
  const auto trained = [](const ComputationGraph& graph) {
    Trainer trainer(graph, {.loss = CrossEntropy{}, .updater = Sgd{0.1}});
    for (uint64_t step = 0; step < 3; ++step)
      trainer.step({random_floats({4, 2, 6, 5}, step), random_classes({4}, 3, step)});
    return trainer.graph();
  };
  const ComputationGraph after = reload(trained(reload(network())));
  for (const auto& [name, expected] : trained(network()).weights())
    EXPECT_EQ(difference(after.weight(name), expected), "") << name;
}

TEST_F(OnnxRoundTrip, NamesSizesAndMetadataSurvive) {
  ComputationGraph graph = network();
  graph.set_metadata({.class_names = {"a", "b", "é"},
                      .image = ImagePreprocessing{.mean = {0.1, 0.2}},
                      .properties = {{"licence", "MIT"},
                                     {"onnx.doc_string", "A"},
                                     {"onnx.domain", "org.b"},
                                     {"onnx.model_version", "3"}}});
  const ComputationGraph again = reload(graph);
  EXPECT_EQ(again.metadata(), graph.metadata());
  EXPECT_EQ(again.inputs()[0].type, graph.inputs()[0].type);
  EXPECT_EQ(again.outputs()[0].type, graph.outputs()[0].type);
  const Tensor x = random_floats({3, 2, 7, 5});
  for (const GraphNode& node : graph.nodes()) {
    EXPECT_EQ(difference(Model(again.with_outputs({node.name})).run(x),
                         Model(graph.with_outputs({node.name})).run(x)),
              "");
  }
}

TEST_F(OnnxRoundTrip, AnImportedGraphIsWrittenAsItCame) {
  const ComputationGraph imported = reload(network(), {.opset = 13});
  const std::string first = read_file(path_);
  save_onnx(imported, path_);
  EXPECT_TRUE(read_file(path_) == first);
}

TEST_F(OnnxRoundTrip, ALiftedBatchStaysOpen) {
  GraphBuilder g;
  auto x = g.add("cut", Reshape{{1, 2, 3}}, g.add("dense", Dense{6}, g.input("x", {1, 4})));
  const ComputationGraph lifted = lift_batch(reload(g.build({g.add("last", Dense{5}, x)})));
  const Tensor rows = random_floats({3, 4});
  EXPECT_EQ(difference(Model(reload(lifted)).run(rows), Model(lifted).run(rows)), "");
}

TEST_F(OnnxRoundTrip, SharedWeightsAreStoredOnce) {
  GraphBuilder g;
  g.add("second", Dense{4}, g.add("first", Dense{4}, g.input("x", {"batch", 4})));
  g.share("second", "first");
  EXPECT_THAT(reload(g.build({"second"})).parameter_names(),
              testing::UnorderedElementsAre("first.weight", "first.bias"));
}

TEST_F(OnnxRoundTrip, AVertexKeepsItsNameFromAWeightThatHasItToo) {
  GraphBuilder g;
  g.add("a.weight", Scale{2}, g.add("a", Dense{4}, g.input("x", {"batch", 4})));
  const ComputationGraph graph = g.build({"a.weight", "x"});
  const NamedTensors inputs = {{"x", random_floats({2, 4})}};
  EXPECT_EQ(difference(Model(reload(graph)).run(inputs), Model(graph).run(inputs)), "");
}

TEST_F(OnnxRoundTrip, WeightsMayLieInAFileOfTheirOwn) {
  const ComputationGraph again = reload(network(), {.external_data_above = 0});
  EXPECT_THAT(folder_.names(), ElementsAre("m.onnx", "m.onnx.data"));
  for (const auto& [name, weight] : network().weights())
    EXPECT_TRUE(identical(again.weight(name), weight)) << name;
}

TEST_F(OnnxRoundTrip, AModelPastTwoGigabytesUsesExternalDataUnasked) {
  if (std::getenv("WEFT_LARGE_TESTS") == nullptr) {
    GTEST_SKIP() << "needs 5 GB of memory and 2.3 GB of disk; set WEFT_LARGE_TESTS=1";
  }
  GraphBuilder g;
  const auto graph = g.build({g.add("wide", Dense{.units = 24000}, g.input("x", {1, 24000}))});
  // Compared in place: `weight` would make two more copies.
  const auto weight = [](const ComputationGraph& of) {
    return of.data().weights.at("wide.weight").tensor.get();
  };
  EXPECT_TRUE(
      identical(weight(reload(graph, {.external_data_above = int64_t{1} << 40})), weight(graph)));
  EXPECT_LT(std::filesystem::file_size(path_), 1000);
}

}  // namespace
}  // namespace weft::test
