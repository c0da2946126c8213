// What ONNX allows, though few models use it.
#include <gmock/gmock.h>

#include "tests/serialization/onnx_text.h"
#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

TEST(OnnxLooseness, AnInputWithADefaultMayBeGivenAfterAnySave) {
  ComputationGraph graph = import_text(
      "m (float[2] x, float gain) => (float[2] y) <float gain = {2}> { y = Mul(x, gain) }");
  const ScratchFolder folder;
  const Tensor x = floats({2}, {1, 3});
  for (const char* next : {"a.weft", "b.onnx", "c.weft"}) {
    const Model model(graph);
    EXPECT_EQ(difference(model.run(x), floats({2}, {2, 6})), "");
    EXPECT_EQ(difference(model.run({{"x", x}, {"gain", Tensor::scalar(10.0F)}}).at("y"),
                         floats({2}, {10, 30})),
              "");
    save(graph, folder / next);
    graph = load(folder / next);
  }
}

TEST(OnnxLooseness, OneNameMayStandForTwoLengths) {
  const Model model(
      import_text("m (float[n] a, float[n] b) => (float[k] y) { y = Concat <axis = 0> (a, b) }"));
  EXPECT_EQ(difference(model.run({{"a", floats({1}, {1})}, {"b", floats({2}, {2, 3})}}).at("y"),
                       floats({3}, {1, 2, 3})),
            "");
}

TEST(OnnxLooseness, AFoldedTransposeOfAnEmbeddingIsThatWeight) {
  const ComputationGraph graph = import_text(R"(m (int64[n] ids) => (float[n, 3] y)
      <float[3, 2] table = {0.1, 0.2, 0.3, 0.4, 0.5, 0.7}, float[2, 3] turned = {0.1, 0.3, 0.5, 0.2, 0.4, 0.7}>
      { rows = Gather(table, ids)  y = MatMul(rows, turned) })");
  EXPECT_THAT(graph.parameter_names(), testing::ElementsAre("table"));
  EXPECT_EQ(difference(Model(graph).run(integers({1}, {0})), floats({1, 3}, {0.05, 0.11, 0.19})),
            "");
}

TEST(OnnxLooseness, GradientsPassStraightThroughAQuantisation) {
  const ComputationGraph graph =
      import_text(R"(m (float[3] x) => (float[3] y) <float scale = {0.1}, int8 zero = {0}>
      { q = QuantizeLinear(x, scale, zero)  y = DequantizeLinear(q, scale, zero) })");
  // The last is clamped at 12.7.
  const Batch batch(floats({3}, {0.234, -1.01, 20}), floats({3}, {2, 3, 4}));
  EXPECT_EQ(difference(Trainer(graph, {.loss = Upstream{}}).gradients(batch).inputs.at("x"),
                       floats({3}, {2, 3, 0})),
            "");
}

TEST(OnnxLooseness, VerticesOfTwoModelsKeepTheirOwnWeights) {
  const std::string text =
      "m (float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {0.1, 0.2, 0.3, 0.5}> { y = MatMul(x, "
      "w) }";
  const ComputationGraph first = import_text(text);
  GraphBuilder g(first);
  g.add("other", import_text(text).node("y").vertex, "x");
  g.add("twin", first.node("y").vertex, "x");
  const ComputationGraph both = g.build({"y", "other", "twin"});
  EXPECT_THAT(both.parameter_names(), testing::ElementsAre("w", "other/w"));
  EXPECT_TRUE(identical(both.weight("w"), first.weight("w")));
  const ScratchFolder folder;
  save(both, folder / "both.onnx");
  const NamedTensors inputs = {{"x", random_floats({3, 2})}};
  EXPECT_EQ(difference(Model(load(folder / "both.onnx")).run(inputs), Model(both).run(inputs)), "");
}

TEST(OnnxLooseness, ANewHeadLeavesOutThePadding) {
  const ComputationGraph graph =
      import_text(R"(m (float[n, t, 2] x, int64[n, t] attention_mask) => (float[n, t, 2] states)
      <int64[1] last = {2}, float tiny = {0}>
      { mask = Cast <to = 1> (attention_mask)  wide = Unsqueeze(mask, last)  none = Mul(wide, tiny)  states = Add(x, none) })");
  const Model model(replace_head(graph, {.units = 3, .features = "states"}).graph);
  const NamedTensors alone = {{"x", floats({1, 1, 2}, {1, 2})},
                              {"attention_mask", integers({1, 1}, {1})}};
  const NamedTensors padded = {{"x", floats({1, 2, 2}, {1, 2, 50, 60})},
                               {"attention_mask", integers({1, 2}, {1, 0})}};
  EXPECT_EQ(difference(model.run(padded), model.run(alone)), "");
}

}  // namespace
}  // namespace weft::test
