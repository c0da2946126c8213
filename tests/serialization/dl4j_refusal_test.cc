// Deeplearning4j files that are damaged, or hold what cannot be imported.
#include "tests/serialization/checks.h"
#include "tests/serialization/dl4j_files.h"
#include "tests/support/graphs.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

using Dl4jRefusal = Dl4jFile;

const std::string kLayer = object("DenseLayer", "'nin': 1, 'nout': 1");
const std::string kPlainDense = sequence_of({kLayer});

std::string graph_with(const std::string& wiring, const std::string& rest = "") {
  const std::string vertex = object("ScaleVertex", "'scaleFactor': 2");
  return join_text("{'networkInputs': ['in'], 'networkOutputs': ['b'], 'vertexInputs': {", wiring,
                   "}, 'vertices': {'a': ", vertex, ", 'b': ", vertex, "}", rest, "}");
}

TEST_F(Dl4jRefusal, OneReportNamesEveryLayer) {
  const std::string configuration = sequence_of(
      {"{'@class': 'com.acme.DenseLayer', 'layerName': 'mine', 'nin': 1, 'nout': 1}", kLayer,
       object("FrozenLayer", "'layer': " + object("CapsuleLayer", "'layerName': 'capsules'")),
       object("ActivationLayer", "'activationFn': {'@class': 'com.acme.ActivationReLU'}"),
       object("SimpleRnn", "'nin': 1, 'nout': 1, 'hasLayerNorm': true")});
  EXPECT_THAT([&] { imported(configuration, {1, 2}); },
              refuses<Unsupported>("4 layers", "'mine'", "com.acme.DenseLayer", "'capsules'",
                                   "CapsuleLayer", "'layer3'", "com.acme.ActivationReLU",
                                   "'layer4'", "layer norm"));
}

TEST_F(Dl4jRefusal, AttentionWithParametersAndAUsersVertex) {
  const std::string configuration = join_text(
      "{'networkInputs': ['in'], 'networkOutputs': ['b'], 'vertexInputs': {'a': ['in', 'in', 'in'],"
      "'b': ['a']}, 'vertices': {'b': {'Mine': {}}, 'a': ",
      object("AttentionVertex", "'projectInput': true"), "}}");
  EXPECT_THAT([&] { imported(configuration, {1}); },
              refuses<Unsupported>("'a'", "AttentionVertex", "'b'", "Mine"));
}

TEST_F(Dl4jRefusal, AOneDimensionalConvolutionOfAnUnknownRelease) {
  const std::string configuration = sequence_of({object(
      "Convolution1DLayer",
      "'nin': 1, 'nout': 2, 'kernelSize': 2, 'stride': 1, 'padding': 0, 'rnnDataFormat': 'NCW'")});
  EXPECT_THAT([&] { imported(configuration, {1, 2, 3, 4, 5, 6}); },
              refuses<Unsupported>("'layer0'", "release.txt"));
}

TEST_F(Dl4jRefusal, AParameterCountThatDisagrees) {
  EXPECT_THAT([&] { imported(kPlainDense, {1}); }, refuses<FormatError>("holds 1 ", "needs 2"));
  EXPECT_THAT([&] { imported(kPlainDense, {1, 2, 3}); },
              refuses<FormatError>("holds 3 ", "needs 2"));
  EXPECT_THAT([&] { imported(kPlainDense, {}, {{"noParams.marker", ""}}); },
              refuses<FormatError>("no parameters", "needs 2"));
  const std::string huge = sequence_of({object("LSTM", "'nin': 1, 'nout': 2000000000")});
  EXPECT_THAT([&] { imported(huge, {1}); }, refuses<FormatError>("'layer0'", "impossible"));
}

TEST_F(Dl4jRefusal, LayersThatDoNotFit) {
  const std::string wide = object("DenseLayer", "'nin': 2, 'nout': 1");
  EXPECT_THAT([&] { imported(sequence_of({kLayer, wide}), {1, 2, 3, 4, 5}); },
              refuses<FormatError>("'layer1'", "takes 2 features, but is given 1"));
  EXPECT_THAT([&] { imported(sequence_of({object("DenseLayer", "'nin': 'one', 'nout': 1")}), {}); },
              refuses<FormatError>("'layer0'", "'nin'"));
}

TEST_F(Dl4jRefusal, WrongWiring) {
  const auto refusal_of = [&](const std::string& configuration) {
    return refusal<FormatError>([&] { imported(configuration, {}); });
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal_of(graph_with("'a': ['b'], 'b': ['a']")), HasSubstr("cycle"));
  EXPECT_THAT(refusal_of(graph_with("'a': ['x'], 'b': ['a']")),
              HasSubstr("no input or vertex 'x'"));
  EXPECT_THAT(
      refusal_of(graph_with("'a': ['in'], 'b': ['a']", ", 'topologicalOrderStr': ['b', 'a']")),
      HasSubstr("'b' is out of place"));
}

TEST_F(Dl4jRefusal, WhatPassesALimit) {
  EXPECT_THAT([&] { imported(std::string(65, '['), {}); }, refuses<FormatError>("limit of 64"));
  EXPECT_THAT([&] { imported(std::string(33 << 20, ' '), {}); },
              refuses<FormatError>("configuration.json", "limit of 32 MiB"));
  std::string many = "[";
  for (int i = 0; i < 1'000'000; ++i) many += "0,";
  EXPECT_THAT([&] { imported(many, {}); }, refuses<FormatError>("limit of 1000000"));
}

TEST_F(Dl4jRefusal, JavaObjectsAreNeverInterpreted) {
  const std::string object = "\xAC\xED\x01\x05sr";
  EXPECT_NO_THROW(
      imported(kPlainDense, {1, 2}, {{"updater.bin", object}, {"preprocessor.bin", object}}));
  EXPECT_THAT([&] { imported(kPlainDense, {1, 2}, {{"normalizer.bin", object}}); },
              refuses<Unsupported>("normalizer.bin", "Java object", "delete the entry"));
  const std::string custom = normalizer_header("CUSTOM") + java_string("com.acme.Mine");
  EXPECT_THAT([&] { imported(kPlainDense, {1, 2}, {{"normalizer.bin", custom}}); },
              refuses<Unsupported>("com.acme.Mine"));
}

TEST_F(Dl4jRefusal, ANormalizerOfAnotherWidth) {
  const std::string two =
      normalizer_header("STANDARDIZE") + '\0' + nd4j_row({1, 2}) + nd4j_row({1, 2});
  EXPECT_THAT([&] { imported(kPlainDense, {1, 2}, {{"normalizer.bin", two}}); },
              refuses<FormatError>("normalizer", "takes 2 features, but is given 1"));
}

TEST_F(Dl4jRefusal, EveryCutOfTheZipOrOfAnEntry) {
  Entries entries = entries_of(kPlainDense, {1, 2});
  entries["normalizer.bin"] =
      normalizer_header("STANDARDIZE") + '\0' + nd4j_row({1}) + nd4j_row({2});
  expect_every_cut_refused(read_file(zip(entries)), [](const auto& path) { load(path); });
  for (const auto& [name, whole] : entries) {
    Entries cut = entries;
    for (size_t size = 0; size < whole.size(); ++size) {
      cut[name] = whole.substr(0, size);
      const std::filesystem::path path = zip(cut);
      ASSERT_THAT([&] { load(path); }, refuses<FormatError>(name)) << size;
    }
  }
}

TEST_F(Dl4jRefusal, NoFlippedBitIsMisread) {
  expect_no_flip_misread(read_file(zip(entries_of(kPlainDense, {3, 4}))),
                         [](const std::filesystem::path& path) {
                           const ComputationGraph graph = load(path);
                           return graph.weight("layer0.weight").item<float>() == 3 &&
                                  graph.weight("layer0.bias").item<float>() == 4;
                         });
}

}  // namespace
}  // namespace weft::test
