// What imported ONNX models mean, and how they are refused. tests/conformance/test_onnx_*.py
// compare operators and exported modules with ONNX Runtime and PyTorch.
#include <set>

#include "tests/serialization/checks.h"
#include "tests/serialization/onnx_text.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

/// The elements of "y", for a row of numbers as "x" of [1, 1, length].
std::vector<float> on_row(std::initializer_list<float> row, std::string_view constants,
                          std::string_view node) {
  const std::string text =
      join_text("m (float[1, 1, n] x) => (float[1, 1, m] y) <", constants, "> { y = ", node, '}');
  return Model(import_bytes(onnx_bytes(text, 22)))
      .run(floats({1, 1, std::ssize(row)}, row))
      .to_vector<float>();
}

TEST(OnnxImport, CeilModeAddsNoWindowOfPaddingAlone) {
  const std::string window =
      "<kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)";
  EXPECT_THAT(on_row({1, 2, 3, 4, 5}, "", "MaxPool" + window), ElementsAre(1, 3, 5));
  EXPECT_THAT(on_row({1, 2, 3, 4, 5}, "", "AveragePool" + window), ElementsAre(1, 2.5, 4.5));
}

TEST(OnnxImport, AutoPadPutsTheOddCellOnTheSideThatItNames) {
  const auto convolved = [](const char* settings) {
    return on_row({1, 2, 3, 4}, "float[1, 1, 2] w = {1, 1}",
                  join_text("Conv <", settings, "> (x, w)"));
  };
  EXPECT_THAT(convolved(R"(auto_pad = "SAME_UPPER")"), ElementsAre(3, 5, 7, 4));
  EXPECT_THAT(convolved(R"(auto_pad = "SAME_LOWER")"), ElementsAre(1, 3, 5, 7));
  EXPECT_THAT(convolved(R"(auto_pad = "SAME_UPPER", dilations = [2])"), ElementsAre(2, 4, 6, 3));
  const auto transposed = [](const char* mode) {
    return on_row({1, 2}, "float[1, 1, 3] w = {1, 1, 1}",
                  join_text("ConvTranspose <strides = [2], auto_pad = \"", mode, "\"> (x, w)"));
  };
  EXPECT_THAT(transposed("SAME_UPPER"), ElementsAre(1, 1, 3, 2));
  EXPECT_THAT(transposed("SAME_LOWER"), ElementsAre(1, 3, 2, 2));
}

TEST(OnnxImport, ResizeRoundsDownFromWhereItsModePlacesACell) {
  const auto doubled = [](const char* mode) {
    return on_row({10, 20, 30, 40}, "float[3] scales = {1, 1, 2}",
                  join_text(R"(Resize <nearest_mode = "floor", coordinate_transformation_mode = ")",
                            mode, "\"> (x, , scales)"));
  };
  EXPECT_THAT(doubled("half_pixel"), ElementsAre(10, 10, 10, 20, 20, 30, 30, 40));
  EXPECT_THAT(doubled("asymmetric"), ElementsAre(10, 10, 20, 20, 30, 30, 40, 40));
}

TEST(OnnxImport, OneReportListsEveryOperatorAttributeAndType) {
  const auto load_it = [] {
    import_text(R"(m (float[2, 2] x, string[2] words)
        => (float[2, 2] stretch, int64[2, n] find, float[2, 2] narrow) {
        find = MaxRoiPool <pooled_shape = [1, 1]> (x, x)
        fused = com.example.Fused(x)
        odd = Relu <slope = 2> (fused)
        narrow = Cast <to = 17> (odd)
        fine = Tanh(x)
        stretch = Resize <mode = "lanczos"> (fine, , fine)
      })");
  };
  EXPECT_THAT(load_it,
              refuses<Unsupported>("input 'words': the element type STRING", "'find' (MaxRoiPool)",
                                   "'fused' (com.example.Fused)",
                                   "'odd' (Relu): it has no attribute 'slope'",
                                   "'narrow' (Cast): the element type FLOAT8E4M3FN",
                                   "'stretch' (Resize): the attribute 'mode' is 'lanczos'"));
  EXPECT_THAT(refusal<Unsupported>(load_it), testing::Not(testing::HasSubstr("'fine'")));
}

TEST(OnnxImport, AnAttributeOrATypeOfAnotherOpsetIsRefused) {
  const auto at = [](int opset, const char* type, const char* node) {
    return [=] {
      import_bytes(onnx_bytes(
          join_text("m (", type, "[2] x) => (", type, "[2] y) { y = ", node, '}'), opset));
    };
  };
  EXPECT_THAT(at(13, "float", "ReduceSum <axes = [0]> (x)"),
              refuses<Unsupported>("'axes' at opset 13"));
  EXPECT_THAT(at(13, "int8", "Add(x, x)"), refuses<FormatError>("i8"));
  EXPECT_THAT(at(6, "float", "Add(x, x)"), refuses<Unsupported>("opset 6"));
  EXPECT_THAT(at(99, "float", "Add(x, x)"), refuses<Unsupported>("opset is 99"));
}

TEST(OnnxImport, ANodeIsNotBlamedForTheOneBeforeIt) {
  const std::string report = refusal<Unsupported>([] {
    import_text("m (float[2] x) => (float[1, n] y) { at = com.example.Find(x) y = Gather(x, at) }");
  });
  EXPECT_THAT(report, testing::EndsWith("(com.example.Find): the operator is not supported"));
}

TEST(OnnxImport, AnAttentionMaskOfZerosIsNoParameter) {
  EXPECT_THAT(
      import_text(
          R"(m (float[n, 2, 2] x) => (float[n, 2, 2] y) <float[1, 2, 2] mask = {0, 0, 0, 0}> {
      scores = MatMul(x, x)  masked = Add(scores, mask)  y = Softmax(masked) })")
          .parameter_names(),
      ElementsAre());
}

TEST(OnnxImport, ALearnedBiasIsToldFromTheGridThatItIsMadeFrom) {
  const ComputationGraph graph = import_text(R"(
      m (bool[n, 2, 2, 1] seen) => (float[n, 2, 2, 1] y)
      <float[2, 2, 2] grid = {-0.7, -0.7, -0.7, 0.7, 0.7, -0.7, 0.7, 0.7},
       float[2, 1] w = {0.3, 0.1}, float[1] barred = {-100}> {
        bias = MatMul(grid, w)
        y = Where(seen, bias, barred)
      })");
  EXPECT_THAT(graph.parameter_names(), ElementsAre("w"));
}

TEST(OnnxImport, ATrainerListsEveryMissingGradientAtOnce) {
  const ComputationGraph graph = import_text(R"(
      m (float[1, 2] x) => (float[1, 2] y) <float[2] w = {0.1, 0.2}, int64[1, 1] row = {0}> {
        a = Add(x, w)
        first = ScatterND <reduction = "mul"> (a, row, a)
        y = ScatterND <reduction = "mul"> (first, row, a)
      })");
  EXPECT_THAT([&] { Trainer(graph, {.loss = MeanSquaredError{}}); },
              refuses<Unsupported>("'first' (onnx.ScatterND)", "'y' (onnx.ScatterND)"));
}

TEST(OnnxImport, ASmallInputMayDecideAShape) {
  const Model model(
      import_text("m (float[6] x, int64[2] sizes) => (float[a, b] y) { y = Reshape(x, sizes) }"));
  for (const int64_t rows : {2, 6, 2}) {
    const NamedTensors inputs = {{"x", random_floats({6})}, {"sizes", integers({2}, {rows, -1})}};
    EXPECT_EQ(model.run(inputs).at("y").shape(), (Shape{rows, 6 / rows}));
  }
  EXPECT_THAT([&] { model.run({{"x", random_floats({6})}, {"sizes", integers({2}, {4, 2})}}); },
              refuses<InvalidArgument>("'y'"));
}

TEST(OnnxImport, ASizeMayDependOnAnyData) {
  const Model model(import_text(
      "m (int64[n] x) => (float[m] y) { most = ReduceMax(x) y = ConstantOfShape(most) }"));
  EXPECT_EQ(model.run(integers({3}, {2, 7, 4})).shape(), Shape{7});
  EXPECT_EQ(model.run(integers({3}, {2, 0, 4})).shape(), Shape{4});
}

TEST(OnnxImport, AModelWithoutInputsRuns) {
  const Model model(
      import_text("m () => (float[2] y, float[2] w) <float[2] w = {1, 2}> { y = Neg(w) }"));
  EXPECT_EQ(difference(model.run(NamedTensors()),
                       {{"y", floats({2}, {-1, -2})}, {"w", floats({2}, {1, 2})}}),
            "");
}

TEST(OnnxImport, NodesMayComeInAnyOrderAndInitializersMayBeInputs) {
  const ComputationGraph graph = import_text(R"(
      m (float[2] x, float[2] w = {0.25, 3}) => (float[2] y) { y = Neg(sum)  sum = Add(x, w) })");
  EXPECT_EQ(graph.inputs().size(), 1);
  EXPECT_THAT(graph.parameter_names(), ElementsAre("w"));
  EXPECT_THAT(Model(graph).run(floats({2}, {1, 2})).to_vector<float>(), ElementsAre(-1.25, -5));
  const NamedTensors both = {{"x", floats({2}, {1, 2})}, {"w", floats({2}, {1, 1})}};
  EXPECT_THAT(Model(graph).run(both).at("y").to_vector<float>(), ElementsAre(-2, -3));
}

constexpr std::string_view kSqueezeIfOne = R"(
    m (float[n, k] x) => (float[n] y) <int64[1] one = {1}> {
      sizes = Shape(x)
      last = Gather(sizes, one)
      is_one = Equal(last, one)
      y = If(is_one) <then_branch = a () => (float[] r) { r = Squeeze(x, one) },
                      else_branch = b () => (float[] r) { r = Identity(x) }>
    })";

TEST(OnnxImport, AnIfTakesTheBranchThatFixedSizesDecide) {
  const Model open(import_text(kSqueezeIfOne));
  EXPECT_EQ(open.run(random_floats({2, 1})).shape(), Shape{2});
  EXPECT_THAT([&] { open.run(random_floats({2, 3})); },
              refuses<Unsupported>("(onnx.If)", "input_sizes"));
  for (const int64_t columns : {1, 3}) {
    const Model model(import_text(kSqueezeIfOne, {.input_sizes = {{"x", {"n", columns}}}}));
    EXPECT_EQ(model.run(random_floats({2, columns})).rank(), columns == 1 ? 1 : 2);
  }
}

TEST(OnnxImport, ADecoderWithBothBranchesInOneFileAppendsInPlace) {
  int plans = 0;
  const auto count = [&](std::string_view pass, const std::string&) {
    plans += pass == "fuse_loops" ? 1 : 0;
  };
  Runner runner(Model(import_text(R"(
      m (float[1, 1, n, 2] x, float[1, 1, p, 2] past_k, float[1, 1, p, 2] past_v, bool[1] use_cache_branch)
          => (float[1, 1, n, 2] y, float[1, 1, t, 2] present_k, float[1, 1, t, 2] present_v) {
        query = Sub(x, x)
        y, present_k, present_v = If(use_cache_branch) <
          then_branch = later () => (float[] mixed, float[] k, float[] v) {
            k = Concat<axis = 2>(past_k, x)
            v = Concat<axis = 2>(past_v, x)
            turned = Transpose<perm = [0, 1, 3, 2]>(k)
            scores = MatMul(query, turned)
            weights = Softmax(scores)
            mixed = MatMul(weights, v)
          },
          else_branch = first () => (float[] a, float[] b, float[] c) {
            a = Identity(x) b = Identity(x) c = Identity(x)
          }>
      })"),
                      {.compile = {.dump = count}}));
  // A query of zeros takes the mean of the values, which are 0, 1, 2, ...
  for (int i = 0; i < 30; ++i) {
    EXPECT_EQ(difference(runner.step(Tensor::full(DType::F32, {1, 1, 1, 2}, i)),
                         Tensor::full(DType::F32, {1, 1, 1, 2}, i / 2.0)),
              "");
  }
  EXPECT_LE(plans, 3);
}

TEST(OnnxImport, ARunnerTakesTheNodesThatKeepStepsApart) {
  const auto imported = [](int axis) {
    return Model(import_text(
        join_text("m (float[b, t, 2] x) => (float[b, t, 2] y) <float[2, 2] w = {1, 2, 3, 4}> {",
                  "z = MatMul(x, w) y = Softmax<axis = ", axis, ">(z) }")));
  };
  EXPECT_EQ(difference(Runner(imported(2)).step(floats({1, 1, 2}, {1, -1})),
                       floats({1, 1, 2}, {0.5, 0.5})),
            "");
  EXPECT_THAT([&] { return Runner(imported(1)); }, refuses<InvalidArgument>("the whole sequence"));
}

TEST(OnnxImport, RandomNumbersDifferByCallAndRoundAndRepeatBySeed) {
  const ComputationGraph graph = import_text(R"(
      m (float[4] x) => (float[2, 4] y) <int64 two = {2}, bool yes = {1}> {
        y = Loop(two, yes) <body = round (int64 i, bool c) => (bool more, float[4] drawn) {
          more = Identity(c)
          drawn = RandomUniformLike(x)
        }>
      })");
  const Tensor x = random_floats({4});
  const Model model(graph);
  const Tensor first = model.run(x);
  EXPECT_FALSE(identical(first.rows(0, 1), first.rows(1, 2)));
  EXPECT_FALSE(identical(first, model.run(x)));
  EXPECT_TRUE(identical(first, Model(graph).run(x)));
  EXPECT_FALSE(identical(first, Model(graph, {.seed = 1}).run(x)));
}

TEST(OnnxImport, AFunctionTakesAttributesDefaultsAndOmittedInputs) {
  const ComputationGraph graph = import_text(R"(
      m (float[2] x) => (float[2] y) <float top = {3}> {
        a = local.Leak <slope = 0.25> (x)
        y = local.Leak(a, top)
      }
      <domain: "local", opset_import: ["": 17]>
      Leak <slope: float = 0.5> (x, most) => (y) {
        a = LeakyRelu <alpha: float = @slope> (x)
        y = Clip(a, , most)
      })");
  EXPECT_THAT(Model(graph).run(floats({2}, {-8, 8})).to_vector<float>(), ElementsAre(-1, 3));
}

TEST(OnnxImport, AnInputWithoutAShapeNeedsOneFromTheOptions) {
  const char* text = "m (float[] x) => (float[] y) { y = Relu(x) }";
  EXPECT_THAT([&] { import_text(text); }, refuses<Unsupported>("'x'", "input_sizes"));
  EXPECT_THAT([&] { import_text(text, {.input_sizes = {{"z", {2}}}}); },
              refuses<InvalidArgument>("'z'"));
  EXPECT_EQ(to_string(import_text(text, {.input_sizes = {{"x", {"n", 2}}}}).outputs()[0].type),
            "f32[n,2]");
}

TEST(OnnxImport, ADropoutInTrainingModeIsRefusedUnlessThatIsIgnored) {
  const char* text =
      R"(m (float[n] x) => (float[n] y) <float ratio = {0.5}, bool on = {1}> { y = Dropout(x, ratio, on) })";
  EXPECT_THAT([&] { import_text(text); }, refuses<Unsupported>("ignore_training_mode"));
  const ComputationGraph graph = import_text(text, {.ignore_training_mode = true});
  const Tensor ones = Tensor::full(DType::F32, {64}, 1);
  EXPECT_EQ(difference(Model(graph).run(ones), ones), "");
  const auto gradient = Trainer(graph, {.loss = Upstream{}})
                            .gradients({ones, ones})
                            .inputs.at("x")
                            .to_vector<float>();
  EXPECT_THAT(std::set(gradient.begin(), gradient.end()), ElementsAre(0, 2));
}

constexpr std::string_view kNetwork = R"(
    m (float[batch, 2] x) => (float[batch, 1] y)
    <float[2] centre = {0.1, 0.2}, float gain = {2}, float[2, 2] body__weight = {0.3, -0.4, 0.6, 0.7},
     float[2] norm__weight = {1.1, 0.9}, float[2] norm__bias = {0.1, -0.1},
     float[2] norm__mean = {0.2, 0.3}, float[2] norm__var = {1.2, 0.8},
     float[1, 2] head__weight = {0.8, -0.3}, float[1] head__bias = {0.1}> {
      centred = Sub(x, centre)
      scaled = Mul(centred, gain)
      turned = Transpose(body__weight)
      body = MatMul(scaled, turned)
      normal = BatchNormalization(body, norm__weight, norm__bias, norm__mean, norm__var)
      left, right = Split <axis = 1> (normal)
      features = Concat <axis = 1> (right, left)
      y = Gemm <transB = 1> (features, head__weight, head__bias)
    })";

/// The weights that a few steps change.
std::vector<std::string> trained_weights(const ComputationGraph& graph, int64_t outputs = 1) {
  Trainer trainer(graph, {.loss = MeanSquaredError{}, .updater = Sgd{0.05}});
  const Batch batch(random_floats({8, 2}), random_floats({8, outputs}, 1));
  const double first = trainer.step(batch);
  EXPECT_LT(trainer.step(batch), first);
  std::vector<std::string> changed;
  for (const auto& [name, tensor] : trainer.graph().weights()) {
    if (!difference(tensor, graph.weight(name), 0).empty()) changed.push_back(name);
  }
  return changed;
}

TEST(OnnxImport, WeightsTrainAndConstantsStay) {
  EXPECT_THAT(trained_weights(import_text(kNetwork)),
              UnorderedElementsAre("body.weight", "norm.weight", "norm.bias", "norm.mean",
                                   "norm.var", "head.weight", "head.bias"));
}

TEST(OnnxImport, TheOptionsOverruleWhatIsTrained) {
  EXPECT_THAT(trained_weights(import_text(
                  kNetwork, {.parameters = {"gain"}, .constants = {"norm.*", "*.weight"}})),
              UnorderedElementsAre("gain", "head.bias"));
  EXPECT_THAT([] { import_text(kNetwork, {.constants = {"tail.*"}}); },
              refuses<InvalidArgument>("'tail.*'"));
}

TEST(OnnxImport, VerticesFreezeAndHoldStatisticsByTheNamesOfTheirWeights) {
  ComputationGraph graph = import_text(kNetwork);
  graph.freeze("body");
  graph.hold_statistics("norm");
  EXPECT_THAT(trained_weights(graph),
              UnorderedElementsAre("norm.weight", "norm.bias", "head.weight", "head.bias"));
  graph.freeze();
  graph.unfreeze("head.*");
  EXPECT_THAT(trained_weights(graph), UnorderedElementsAre("head.weight", "head.bias"));
}

TEST(OnnxImport, AGraphIsCutAtAnyTensor) {
  const NamedTensors found = Model(import_text(kNetwork).with_outputs({"body", "right", "turned"}))
                                 .run({{"x", floats({1, 2}, {0.6, 1.2})}});
  // The scaled input is [1, 2], and (2 - 0.3) / sqrt(0.8) * 0.9 - 0.1 = 1.61058.
  EXPECT_EQ(difference(found.at("body"), floats({1, 2}, {-0.5, 2})), "");
  EXPECT_EQ(difference(found.at("right"), floats({1, 1}, {1.61058})), "");
  EXPECT_EQ(difference(found.at("turned"), floats({2, 2}, {0.3, 0.6, -0.4, 0.7})), "");
}

TEST(OnnxImport, AnInnerTensorBecomesAnInput) {
  GraphBuilder g(import_text(kNetwork));
  g.remove("features");
  g.input("features", {"rows", 2});
  const ComputationGraph head = g.build({"y"});
  EXPECT_THAT(head.parameter_names(), UnorderedElementsAre("head.weight", "head.bias"));
  EXPECT_EQ(difference(Model(head).run(floats({1, 2}, {1, 2})), floats({1, 1}, {0.3})), "");
}

TEST(OnnxImport, ANewHeadTrainsOnAFrozenBody) {
  ComputationGraph pretrained = import_text(kNetwork);
  pretrained.freeze();
  GraphBuilder g(pretrained);
  g.replace("y", Dense{3});
  EXPECT_THAT(trained_weights(g.build({"y"}), 3), UnorderedElementsAre("y.weight", "y.bias"));
}

TEST(OnnxImport, AWeftFileKeepsResultsTrainingAndBytes) {
  const ScratchFolder folder;
  const ComputationGraph graph = import_text(kNetwork);
  save(graph, folder / "first.weft");
  const ComputationGraph loaded = load(folder / "first.weft");
  save(loaded, folder / "second.weft");
  EXPECT_EQ(read_file(folder / "first.weft"), read_file(folder / "second.weft"));
  const Tensor x = random_floats({3, 2});
  EXPECT_EQ(difference(Model(loaded).run(x), Model(graph).run(x), 0), "");
  EXPECT_EQ(trained_weights(loaded), trained_weights(graph));
}

TEST(OnnxImport, WeightsThatAreTiedAfterwardsExportTied) {
  GraphBuilder g(import_text(R"(
    g (float[1,2] x) => (float[1,2] y) <float[2,2] a = {1, 2, 3, 4}, float[2,2] b = {0.5, 0, 0, 7}> {
      h = MatMul(x, a)
      y = MatMul(h, b)
    })"));
  g.share("b", "a");
  const ScratchFolder folder;
  save(lift_batch(g.build({"y"})), folder / "tied.onnx");
  // [1, 0] a = [1, 2], and [1, 2] a = [7, 10].
  EXPECT_EQ(difference(Model(load(folder / "tied.onnx")).run(floats({1, 2}, {1, 0})),
                       floats({1, 2}, {7, 10})),
            "");
}

TEST(OnnxImport, ABatchIsLiftedOutOfTheSizesOfAResize) {
  const ComputationGraph graph = lift_batch(import_text(R"(
    g (float[1,1,1] x) => (float[1,1,2] y) <int64[3] sizes = {1, 1, 2}> { y = Resize(x, , , sizes) })"));
  EXPECT_EQ(
      difference(Model(graph).run(floats({2, 1, 1}, {5, 7})), floats({2, 1, 2}, {5, 5, 7, 7})), "");
}

TEST(OnnxImport, ABatchIsLiftedUnlessItsRowsWouldMix) {
  const auto lifted = [](const char* nodes) {
    return lift_batch(import_text(join_text(
        "m (float[1, 2, 2] x) => (float[1, 4] y) <int64[2] sizes = {1, 4}> {", nodes, '}')));
  };
  const Tensor x = random_floats({5, 2, 2});
  EXPECT_EQ(difference(Model(lifted("y = Reshape(x, sizes)")).run(x), x.reshape({5, 4})), "");
  const char* by_halves = R"(halves = Constant <value_ints = [2, 2]> ()
      rows = Reshape(x, halves)  same = Expand(rows, halves)  y = Reshape(same, sizes))";
  EXPECT_EQ(difference(Model(lifted(by_halves)).run(x), x.reshape({5, 4})), "");
  EXPECT_THAT([&] { lifted("most = ReduceMax(x) z = Div(x, most) y = Reshape(z, sizes)"); },
              refuses<Unsupported>("cannot be lifted", "'y'"));
}

}  // namespace
}  // namespace weft::test
