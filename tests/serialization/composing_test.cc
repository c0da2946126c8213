// Graphs within graphs, inserted vertices and LoRA, for built and imported models and through
// files.
#include <gmock/gmock.h>

#include "tests/serialization/onnx_text.h"
#include "tests/support/folders.h"
#include "tests/support/graphs.h"
#include "weft/graph/graph_data.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

ComputationGraph built_layers() {
  GraphBuilder g;
  auto x = g.add("block", TransformerBlock{.heads = 2, .hidden = 32},
                 g.input("x", {"batch", "time", 32}));
  return g.build({g.add("head", Dense{16}, g.add("act", Activation::Relu, x))});
}

ComputationGraph imported_layers() {
  return import_text(R"(
    net (float[batch,2] x) => (float[batch,2] y)
    <float[2,4] w = {1, -2, 0.5, 3, 0.25, 1, -1, 2}, float[2,2] v = {2, 1, -1, 0.5}, float[2] b = {1, -1}> {
      wide = MatMul(x, w)
      left, right = Split<axis = 1>(wide)
      mixed = Mul(left, right)
      y = Gemm<transB = 1>(mixed, v, b)
    })");
}

ComputationGraph with_bytes(std::string_view nodes) {
  return import_text(join_text(R"(net (float[batch,2] x) => (float[batch,3] y)
    <int8[2,3] w = {100, -50, 25, 7, 127, -128}, float scale = {0.01}, int8 zero = {0}> {)",
                               nodes, '}'));
}

/// The forms in which ONNX Runtime's quantiser writes a product.
ComputationGraph qdq_product() {
  return with_bytes("real = DequantizeLinear(w, scale, zero)\n y = MatMul(x, real)");
}
ComputationGraph dynamic_product() {
  return with_bytes(R"(
    bytes, step, offset = DynamicQuantizeLinear(x)
    sums = MatMulInteger(bytes, w, offset, zero)
    wide = Cast<to = 1>(sums)
    both = Mul(step, scale)
    y = Mul(wide, both))");
}

Tensor input_for(const ComputationGraph& graph) {
  return graph.inputs()[0].type.rank() == 3 ? random_floats({3, 4, 32}) : random_floats({3, 2});
}

std::vector<ComputationGraph> through_files(const ComputationGraph& graph) {
  const ScratchFolder folder;
  std::vector<ComputationGraph> graphs = {graph};
  for (const char* name : {"m.weft", "m.onnx"}) {
    save(graph, folder / name);
    graphs.push_back(load(std::as_bytes(std::span<const char>(read_file(folder / name)))));
  }
  return graphs;
}

TEST(Composing, TwoCopiesOfAGraphKeepItsWeightsAndMayShareThem) {
  for (const ComputationGraph& part :
       {built_layers(), imported_layers(), quantize(built_layers(), {.bits = 4})}) {
    GraphBuilder g;
    const std::vector outputs = {g.add("a", part), g.add("b", part)};
    const ComputationGraph apart = g.build(outputs);
    g.share("b", "a");
    EXPECT_EQ(apart.num_parameters(), 2 * part.num_parameters());
    EXPECT_EQ(g.build(outputs).num_parameters(), part.num_parameters());

    const Tensor x = input_for(part);
    const Tensor other = x.rank() == 3 ? random_floats({3, 7, 32}) : x * 2;
    const NamedTensors expected = {{outputs[0], Model(part).run(x)},
                                   {outputs[1], Model(part).run(other)}};
    for (const ComputationGraph& both : {apart, g.build(outputs)}) {
      for (const ComputationGraph& graph : through_files(both))
        EXPECT_EQ(difference(Model(graph).run({{"a.x", x}, {"b.x", other}}), expected, 1e-4), "");
    }
  }
}

TEST(Composing, CopiesOfALoadedVertexDrawDifferentNumbers) {
  const Tensor x = random_floats({50});
  const auto noisy = [](VertexContext& context, Value like) {
    return context.random_uniform(sizes_of(like));
  };
  const ComputationGraph part = through_files(graph_of(noisy, {x}))[1];
  GraphBuilder g;
  g.input("x", {50});
  const NamedTensors drawn =
      Model(g.build({g.add("a", part, "x"), g.add("b", part, "x")})).run({{"x", x}});
  EXPECT_NE(difference(drawn.at("a.v"), drawn.at("b.v"), 0.1), "");
  EXPECT_THAT(refusal([&] { g.add("c", part, "x", "x"); }),
              HasSubstr("the graph 'c' takes '0' f32[50]"));
}

TEST(Composing, AVertexGoesOnOneEdgeOrOnAll) {
  const ComputationGraph graph = imported_layers();
  const Tensor x = input_for(graph);
  const Tensor bias = graph.weight("b");
  const Tensor plain = Model(graph).run(x) - bias;
  GraphBuilder g(graph);
  g.insert("tripled", Scale{3}, "right", "mixed");
  EXPECT_EQ(difference(Model(g.build({"y"})).run(x), plain * 3 + bias), "");
  g.insert("doubled", Scale{2}, "wide");
  EXPECT_EQ(difference(Model(g.build({"y"})).run(x), plain * 12 + bias), "");
  EXPECT_THAT(refusal([&] { g.insert("stray", Scale{1}, "x", "y"); }),
              HasSubstr("no vertex 'y' reads 'x'"));

  GraphBuilder narrowed(built_layers());
  narrowed.insert("narrow", Dense{8}, "act");
  EXPECT_THAT(refusal([&] { narrowed.build({"head"}); }), HasSubstr("'head.weight'"));
}

TEST(Lora, AddsItsChangeToAProductInAnyForm) {
  const Tensor x = floats({1, 2}, {2.55, 1});  // Rounding to bytes keeps it.
  for (const ComputationGraph& graph : {qdq_product(), dynamic_product()}) {
    ComputationGraph adapted = add_lora(graph, {.rank = 1, .alpha = 2});
    const std::vector<std::string> names = adapted.parameter_names();
    ASSERT_EQ(names.size(), 2);
    adapted.set_weights(
        {{names[0], floats({1, 2}, {1, -1})}, {names[1], floats({3, 1}, {1, 0, -2})}});
    const Tensor expected = Model(graph).run(x) + floats({3}, {1, 0, -2}) * (2 * 1.55);
    EXPECT_EQ(difference(Model(adapted).run(x), expected), "");
    EXPECT_EQ(merge_lora(adapted).num_parameters(), 6);
  }
}

TEST(Lora, TrainsOnlyItselfAndSurvivesFilesAndMerging) {
  for (const ComputationGraph& graph :
       {built_layers(), imported_layers(), quantize(built_layers(), {.bits = 4}), qdq_product(),
        dynamic_product()}) {
    const Tensor x = input_for(graph);
    const Tensor before = Model(graph).run(x);
    const ComputationGraph adapted = add_lora(graph, {.rank = 2});
    EXPECT_EQ(difference(Model(adapted).run(x), before, 1e-4), "");
    Trainer trainer(adapted, {.loss = MeanSquaredError{}, .updater = Adam{0.02}});
    const double first = trainer.step(x, before * -1);
    for (int step = 0; step < 60; ++step) trainer.step(x, before * -1);
    EXPECT_LT(trainer.step(x, before * -1), 0.6 * first);
    const ComputationGraph tuned = trainer.graph();
    for (const auto& [name, weight] : graph.weights())
      EXPECT_TRUE(identical(tuned.weight(name), weight)) << name;

    const Tensor after = trainer.predict(x);
    const ComputationGraph merged = merge_lora(through_files(tuned)[1]);
    EXPECT_THAT(merged.parameter_names(), testing::Not(testing::Contains(HasSubstr("lora"))));
    for (const ComputationGraph& loaded : through_files(tuned))
      EXPECT_EQ(difference(Model(loaded).run(x), after, 1e-4), "");
    // A product of 4 bits rounds its input to bytes, which one that is merged into f32 no longer
    // does.
    const auto& weights = graph.data().weights;
    const bool rounds = weights.contains("head.weight") && weights.at("head.weight").is_quantized();
    for (const ComputationGraph& loaded : through_files(merged))
      EXPECT_EQ(difference(Model(loaded).run(x), after, rounds ? 0.03 : 1e-4), "");
  }
}

TEST(Lora, ChoosesByPatternAndLeavesATiedWeightAlone) {
  EXPECT_EQ(add_lora(built_layers(), {.patterns = {"*.query", "head"}, .rank = 3})
                .num_trained_parameters(),
            3 * (32 + 32 + 32 + 16));
  EXPECT_THAT(refusal([] { add_lora(add_lora(built_layers())); }),
              HasSubstr("has an adapter already"));
  GraphBuilder g;
  auto x = g.add("mix", Dense{4},
                 g.add("table", Embedding{9, 4}, g.input("ids", {"batch"}, DType::I64)));
  g.share("logits.weight", "table.weight");
  const ComputationGraph tied = g.build({g.add("logits", Dense{9}, x)});
  EXPECT_THAT(refusal([&] { add_lora(tied, {.patterns = {"logits"}}); }),
              HasSubstr("matches none of the products 'mix.weight'"));
}

TEST(Lora, GoesWithItsGraphIntoTwoTowersAndWithItsVertexAway) {
  for (const ComputationGraph& graph : {imported_layers(), qdq_product()}) {
    const ComputationGraph part = add_lora(graph, {.rank = 1});
    GraphBuilder g;
    g.share("b", "a");
    const ComputationGraph towers = g.build({g.add("a", part), g.add("b", part)});
    EXPECT_EQ(towers.num_trained_parameters(), part.num_trained_parameters());
    EXPECT_EQ(merge_lora(towers).outputs().size(), 2);
  }
  GraphBuilder g(add_lora(built_layers(), {.patterns = {"head"}}));
  g.replace("head", Dense{3});
  EXPECT_EQ(g.build({"head"}).node("head").weights.size(), 2);
}

TEST(RecurrentStates, GoToOnnxAndBack) {
  GraphBuilder g;
  g.add("encoder", Lstm{.units = 3, .layers = 2}, g.input("x", {"batch", "time", 32}));
  const ComputationGraph graph = g.build({g.add("decoder", Lstm{.units = 3, .layers = 2}, "x",
                                                "encoder:hidden_states", "encoder:cell_states")});
  const Tensor x = input_for(graph);
  for (const ComputationGraph& loaded : through_files(graph))
    EXPECT_EQ(difference(Model(loaded).run(x), Model(graph).run(x)), "");
}

TEST(Lambda, ThatCallsALossIsSavedAndExported) {
  const Tensor x = random_floats({3, 2});
  const ComputationGraph graph =
      graph_of([](Value v) { return BinaryCrossEntropy{}.build(v, ones_like(v)).values; }, {x});
  for (const ComputationGraph& loaded : through_files(graph))
    EXPECT_EQ(difference(Model(loaded).run(x), log1p(exp(-NdArray<float>(x)))), "");
}

}  // namespace
}  // namespace weft::test
