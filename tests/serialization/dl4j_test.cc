// What small Deeplearning4j files compute. tests/conformance/test_dl4j.py covers every layer.
#include <cmath>

#include "tests/serialization/checks.h"
#include "tests/serialization/dl4j_files.h"
#include "tests/support/graphs.h"
#include "weft/graph/evaluation/classification.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"
#include "weft/graph/vertices/rearrange.h"
#include "weft/graph/vertices/sequence.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Dl4j = Dl4jFile;

/// [x0 + 2 x1 + 0.5, 3 x0 + 4 x1 - 0.25]
const std::string kDense = sequence_of({object("DenseLayer", "'nin': 2, 'nout': 2")});
const std::vector<double> kDenseParameters = {1, 2, 3, 4, 0.5, -0.25};

std::string output_layer(const std::string& type, const std::string& activation,
                         const std::string& loss) {
  return sequence_of(
      {object(type, join_text("'layerName': 'out', 'nin': 2, 'nout': 2, 'activationFn': {'",
                              activation, "': {}}, 'lossFn': {'", loss, "': {}}"))});
}

std::string differs(const ComputationGraph& graph, const Tensor& input, const Tensor& expected) {
  return difference(Model(graph).run(input), expected);
}

TEST_F(Dl4j, ReadsHalfFloatAndDoubleWeights) {
  for (const DType dtype : {DType::F16, DType::F32, DType::F64}) {
    const auto graph =
        imported(kDense, {}, {{"coefficients.bin", nd4j_row(kDenseParameters, dtype)}});
    EXPECT_EQ(differs(graph, floats({1, 2}, {1, 10}), floats({1, 2}, {21.5, 42.75})), "")
        << to_string(dtype);
  }
}

TEST_F(Dl4j, ConvolutionStoresItsBiasFirstAndLeavesTheImageSizeOpen) {
  const ComputationGraph graph = imported(
      sequence_of({"{'convolution': {'nin': 1, 'nout': 2, 'kernelSize': [1, 2], 'stride': [1, 1],"
                   "'padding': [0, 0], 'activationFunction': 'relu', 'dropOut': 'NaN'}}"}),
      {100, -50, 1, 2, 3, 4});
  EXPECT_EQ(to_string(graph.inputs()[0].type), "f32[batch,1,height,width]");
  EXPECT_EQ(
      differs(graph, floats({1, 1, 1, 3}, {1, 10, 20}), floats({1, 2, 1, 2}, {121, 150, 0, 60})),
      "");
}

TEST_F(Dl4j, BatchNormHoldsAVarianceOrALogDeviation) {
  const auto norm = [](const std::string& fields) {
    return sequence_of(
        {object("BatchNormalization", "'nout': 1, 'eps': 21, 'decay': 0.75" + fields)});
  };
  // 3 * (27 - 5) / sqrt(100 + 21) + 4
  EXPECT_EQ(differs(imported(norm(""), {3, 4, 5, 100}), floats({1, 1}, {27}), floats({1, 1}, {10})),
            "");
  const ComputationGraph graph = imported(norm(", 'useLogStd': true"), {3, 4, 5, 1});
  EXPECT_EQ(differs(graph, floats({1, 1}, {27}), floats({1, 1}, {10})), "");
  EXPECT_EQ(graph.node("layer0").vertex.attributes().real("momentum"), 0.25);
}

TEST_F(Dl4j, PeepholesFeedTheForgetOutputAndInputGates) {
  // Input, recurrent and peephole weights, and then biases.
  const std::vector<double> p = {.1, .2, .3, .4, -.5, -.6, -.7, -.8, 1, 2, 3, .9, .8, .7, .6};
  const auto sigmoid = [](double z) { return 1 / (1 + std::exp(-z)); };
  std::vector<double> expected;
  for (double h = 0, c = 0; const double x : {1, -2, 3}) {
    const auto z = [&](int gate) { return p[gate] * x + p[4 + gate] * h + p[11 + gate]; };
    c = sigmoid(z(1) + p[8] * c) * c + sigmoid(z(3) + p[10] * c) * std::tanh(z(0));
    h = expected.emplace_back(sigmoid(z(2) + p[9] * c) * std::tanh(c));
  }
  const auto graph = imported(
      sequence_of({"{'gravesLSTM': {'nin': 1, 'nout': 1, 'activationFn': {'TanH': {}}}}"}), p);
  EXPECT_EQ(differs(graph, floats({1, 1, 3}, {1, -2, 3}),
                    Tensor::of({1, 1, 3}, expected).cast(DType::F32)),
            "");
}

TEST_F(Dl4j, ElementWiseVertexHasFiveOps) {
  const std::map<std::string, Tensor> expected = {{"Add", floats({1, 3}, {4, 10, 2})},
                                                  {"Subtract", floats({1, 3}, {-2, 0, 2})},
                                                  {"Product", floats({1, 3}, {3, 25, 0})},
                                                  {"Average", floats({1, 3}, {2, 5, 1})},
                                                  {"Max", floats({1, 3}, {3, 5, 2})}};
  for (const auto& [op, result] : expected) {
    const Model model(
        imported("{'networkInputs': ['a', 'b'], 'networkOutputs': ['c'], 'vertexInputs': "
                 "{'c': ['a', 'b']}, 'vertices': {'c': {'ElementWiseVertex': {'op': '" +
                     op + "'}}}}",
                 {}, {{"noParams.marker", ""}, {"coefficients.bin", ""}}));
    const NamedTensors inputs = {{"a", floats({1, 3}, {1, 5, 2})},
                                 {"b", floats({1, 3}, {3, 5, 0})}};
    EXPECT_EQ(difference(model.run(inputs).at("c"), result), "") << op;
  }
}

TEST_F(Dl4j, NormalizerComesFirstAndKeepsTheDigitsOfLargeNumbers) {
  const std::string normalizer =
      normalizer_header("STANDARDIZE") + '\0' + nd4j_row({1e7, 2}) + nd4j_row({3, 0.5});
  const auto graph = imported(kDense, kDenseParameters, {{"normalizer.bin", normalizer}});
  EXPECT_EQ(differs(graph, floats({1, 2}, {1e7 + 3, 7}), floats({1, 2}, {21.5, 42.75})), "");
}

TEST_F(Dl4j, PicturesReachAnImageScalerUnscaled) {
  const std::string scaler =
      normalizer_header("IMAGE_MIN_MAX") + big_endian(Tensor::of<double>({3}, {0, 1, 255}));
  const auto graph = imported(
      sequence_of({object("ConvolutionLayer",
                          "'nin': 3, 'nout': 1, 'kernelSize': 1, 'stride': 1, 'padding': 0")}),
      {0, 1, 1, 1}, {{"normalizer.bin", scaler}});
  EXPECT_EQ(graph.metadata().image,
            (ImagePreprocessing{.scale = 1, .fit = ImagePreprocessing::Fit::Stretch, .bgr = true}));
}

TEST_F(Dl4j, DropoutGivesWhatIsKeptAndWhatIsLeftBehindIsListed) {
  const ComputationGraph graph =
      imported(sequence_of({object("DropoutLayer", "'idropout': " + object("Dropout", "'p': 0.75")),
                            object("DropoutLayer", "'idropout': " + object("GaussianNoise")),
                            object("DenseLayer", "'nin': 2, 'nout': 2, 'weightNoise': {}")}),
               kDenseParameters);
  EXPECT_EQ(graph.node("layer0").vertex.as<Dropout>()->rate, 0.25);
  EXPECT_EQ(graph.metadata().properties.at("dl4j.not_carried_over"),
            "the updater and its state, GaussianNoise, weight noise");
}

TEST_F(Dl4j, FrozenLayersStayFrozenAndRepeatedNamesAreNumbered) {
  const std::string dense = object("DenseLayer", "'layerName': 'input', 'nin': 1, 'nout': 1");
  const auto graph =
      imported(sequence_of({object("FrozenLayer", "'layer': " + dense), dense}), {1, 2, 3, 4});
  EXPECT_TRUE(graph.node("input").frozen);
  EXPECT_FALSE(graph.node("input_2").frozen);
  EXPECT_EQ(differs(graph, floats({1, 1}, {1}), floats({1, 1}, {13})), "");
}

TEST_F(Dl4j, ItsLossIsTheDefault) {
  // At zero the layer gives its biases, 0.5 and -0.25, and the label is the second class.
  const double first = 1 / (1 + std::exp(-0.5));
  const double second = 1 / (1 + std::exp(0.25));
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"Identity", "MSE", (0.25 + 1.5625) / 2},
      {"Identity", "MAE", (0.5 + 1.25) / 2},
      {"Identity", "Hinge", (1.5 + 1.25) / 2},
      {"Identity", "Wasserstein", -0.25 / 2},
      {"Identity", "MSLE", (std::pow(std::log(1.5), 2) + std::pow(std::log(0.75 / 2), 2)) / 2},
      {"Softmax", "MCXENT", std::log(1 + std::exp(0.75))},
      {"Sigmoid", "BinaryXENT", -(std::log(1 - first) + std::log(second)) / 2},
      {"Sigmoid", "NegativeLogLikelihood", -std::log(second)},
      {"Sigmoid", "Poisson", (first + second - std::log(second)) / 2}};
  for (const auto& [activation, loss, expected] : cases) {
    Trainer trainer(imported(output_layer("OutputLayer", activation, loss), kDenseParameters), {});
    for (const Tensor& labels : {floats({1, 2}, {0, 1}), integers({1}, {1})})
      EXPECT_NEAR(trainer.gradients({floats({1, 2}, {0, 0}), labels}).loss, expected, 1e-5) << loss;
  }
}

TEST_F(Dl4j, ALossThatWeftLacksMustBeReplaced) {
  const auto graph = imported(output_layer("OutputLayer", "Sigmoid", "FMeasure"), kDenseParameters);
  EXPECT_THAT([&] { Trainer(graph, {}); }, refuses<Unsupported>("'out'", "FMeasure"));
  EXPECT_NO_THROW(Trainer(graph, {.loss = BinaryCrossEntropy{}}));
}

TEST_F(Dl4j, ClassesOfASequenceStayOnAxisOneInEveryFormat) {
  const auto graph =
      imported(output_layer("RnnOutputLayer", "Softmax", "MCXENT"), kDenseParameters);
  // The first class leads by 0.75 - 2 x0 at each of three steps.
  const Tensor steps = floats({1, 2, 3}, {0, 1, 0, 0, 0, 0});
  const Tensor one_hot = floats({1, 2, 3}, {1, 0, 0, 0, 1, 1});
  const double expected =
      std::log((1 + std::exp(-0.75)) * (1 + std::exp(-1.25)) * (1 + std::exp(0.75))) / 3;
  for (const char* name : {"copy.weft", "copy.onnx"}) {
    save(graph, folder_ / name);
    const ComputationGraph copy = load(folder_ / name);
    EXPECT_NEAR(Trainer(copy, {}).step(steps, one_hot), expected, 1e-5) << name;
    EXPECT_NEAR(Trainer(copy, {.loss = CrossEntropy{}}).step(steps, integers({1, 3}, {0, 1, 1})),
                expected, 1e-5);
    EXPECT_NEAR(evaluate_classification(Model(copy), Dataset(steps, one_hot)).accuracy(), 2.0 / 3,
                1e-9);
  }
}

TEST_F(Dl4j, AReplacedOutputForgetsItsLossAndItsLayout) {
  GraphBuilder g(imported(output_layer("RnnOutputLayer", "Softmax", "MCXENT"), kDenseParameters));
  g.replace("out", Dense{.units = 3});
  EXPECT_THAT(g.build({"out"}).metadata().properties,
              testing::ElementsAre(testing::Key("dl4j.not_carried_over")));
}

TEST_F(Dl4j, AMaskCanBeAddedAsAnInput) {
  // It sums its steps, and a masked one starts it again.
  const std::string sum = object("SimpleRnn", "'nin': 1, 'nout': 1");
  const auto imported_graph =
      imported(sequence_of({object("LastTimeStep", "'underlying': " + sum)}), {1, 1, 0});

  GraphBuilder g(imported_graph);
  const auto steps = g.add("steps", Permute{{0, 2, 1}}, "input");
  g.replace("layer0.layout", Masked{}, {steps, g.input("mask", {"batch", "time"})});

  const NamedTensors inputs = {{"input", floats({1, 1, 5}, {1, 2, 4, 8, 16})},
                               {"mask", floats({1, 5}, {1, 0, 1, 1, 0})}};
  EXPECT_EQ(difference(Model(g.build({"layer0"})).run(inputs).at("layer0"), floats({1, 1}, {12})),
            "");
}

TEST_F(Dl4j, ARepackedZipGivesTheSameModel) {
  Entries entries = entries_of("\xEF\xBB\xBF" + kDense + "\r\n", kDenseParameters);
  for (const std::string folder : {"My model/", "model\\"}) {
    const auto path = zip({{folder + "configuration.json", entries["configuration.json"]},
                           {folder + "coefficients.bin", entries["coefficients.bin"]},
                           {folder + "updaterState.bin", "never read"},
                           {"__MACOSX/My model/configuration.json", "clutter"}});
    EXPECT_EQ(differs(load(path), floats({1, 2}, {1, 10}), floats({1, 2}, {21.5, 42.75})), "");
  }
}

}  // namespace
}  // namespace weft::test
