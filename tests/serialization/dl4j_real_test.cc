// Files that Deeplearning4j itself wrote, from the folder that WEFT_DL4J_MODELS names.
#include <cstdlib>
#include <numeric>

#include "tests/serialization/checks.h"
#include "tests/support/graphs.h"
#include "weft/graph/runtime/model.h"
#include "weft/serialization/dl4j/arrays.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

class RealDl4j : public testing::Test {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("WEFT_DL4J_MODELS");
    if (folder == nullptr || !std::filesystem::is_directory(folder))
      GTEST_SKIP() << "WEFT_DL4J_MODELS names no folder of Deeplearning4j's files";
    folder_ = folder;
  }

  Tensor array(const std::string& name) const {
    internal::InputFile file(folder_ / name);
    return internal::dl4j::read_array(file);
  }

  /// Its parameters are 1, 2, 3 and so on.
  ComputationGraph counting(const std::string& release, const std::string& name) const {
    return load(folder_ / release /
                join_text(release, "_ModelSerializer_Regression_", name, ".zip"));
  }

  std::filesystem::path folder_;
};

/// Runs of `length` numbers that count up from each of `starts`.
std::vector<float> runs(const std::vector<int>& starts, int length) {
  std::vector<float> numbers(starts.size() * length);
  for (auto run = numbers.begin(); const int start : starts) {
    std::iota(run, run + length, start);
    run += length;
  }
  return numbers;
}

/// The one weight whose name ends like that.
std::vector<float> weight(const ComputationGraph& graph, const std::string& ending) {
  for (const std::string& name : graph.parameter_names()) {
    if (name.ends_with(ending)) return graph.weight(name).to_vector<float>();
  }
  return {};
}

TEST_F(RealDl4j, StoredOutputsMatchInEveryFormatAndTrainingLowersTheLoss) {
  const ScratchFolder scratch;
  for (const std::string name :
       {"SyntheticBidirectionalRNNGraph", "SyntheticCNN", "GravesLSTMCharModelingExample"}) {
    const ComputationGraph graph = load(folder_ / "100b4" / (name + "_100b4.bin"));
    const Tensor input = array("100b4/" + name + "_Input_100b4.bin");
    const Tensor output = array("100b4/" + name + "_Output_100b4.bin");
    EXPECT_EQ(difference(Model(graph).run(input), output, 1e-4), "") << name;
    for (const char* copy : {"copy.weft", "copy.onnx"}) {
      save(graph, scratch / copy);
      EXPECT_EQ(difference(Model(load(scratch / copy)).run(input), output, 1e-4), "") << name;
    }

    Trainer trainer(graph, {.updater = AdamW{.learning_rate = 1e-4}});
    const Tensor labels = random_floats(output.shape(), 0, 0, 1);
    const double before = trainer.step(input, labels);
    EXPECT_LT(trainer.step(input, labels), before) << name;
  }
}

TEST_F(RealDl4j, OldPerceptronsAndConvolutionsHaveTheirParametersInPlace) {
  for (const std::string release : {"050", "060", "071", "080"}) {
    SCOPED_TRACE(release);
    for (const char* name : {"MLP_1", "MLP_2"}) {
      const ComputationGraph graph = counting(release, name);
      EXPECT_EQ(weight(graph, "layer0.weight"), runs({1}, 12));
      EXPECT_EQ(weight(graph, "layer0.bias"), runs({13}, 4));
      EXPECT_EQ(weight(graph, "layer1.weight"), runs({17}, 20));
      EXPECT_EQ(weight(graph, "layer1.bias"), runs({37}, 5));
    }
    const ComputationGraph graph = counting(release, "CNN_1");
    EXPECT_EQ(weight(graph, "layer0.bias"), runs({1}, 3));
    EXPECT_EQ(weight(graph, "layer0.weight"), runs({4}, 36));
    EXPECT_EQ(weight(graph, "layer2.weight"), runs({40}, 5 * 2028));
    // From 0.7.1 on it has Same padding, under which its last layer fits 26 by 26.
    const int64_t side = release < "071" ? 28 : 26;
    EXPECT_EQ(Model(graph).run(random_floats({2, 3, side, side})).shape(), Shape({2, 5}));
  }
}

TEST_F(RealDl4j, OldRecurrentLayersHaveTheirParametersInPlace) {
  for (const std::string release : {"060", "071", "080"}) {
    for (const std::string name : {"LSTM_1", "CG_LSTM_1"}) {
      SCOPED_TRACE(release + name);
      const ComputationGraph graph = counting(release, name);
      // The blocks of the input, forget, cell and output gates are stored 4th, 2nd, 1st and 3rd.
      EXPECT_EQ(weight(graph, "0.weight_ih_l0"), runs({37, 13, 1, 25}, 12));
      EXPECT_EQ(weight(graph, "0.weight_hh_l0"), runs({97, 65, 49, 81}, 16));
      EXPECT_EQ(weight(graph, "0.weight_ch_l0"), runs({121, 113, 117}, 4));
      EXPECT_EQ(weight(graph, "0.bias_ih_l0"), runs({137, 129, 125, 133}, 4));
      // Each direction of the second layer has 156 parameters.
      EXPECT_EQ(weight(graph, "weight_ih_l0_reverse"), runs({345, 313, 297, 329}, 16));
      EXPECT_EQ(weight(graph, "2.dense.weight"), runs({453}, 20));
      EXPECT_EQ(Model(graph).run(random_floats({2, 3, 7})).shape(), Shape({2, 5, 7}));
    }
  }
}

TEST_F(RealDl4j, AUsersLayerIsRefusedByName) {
  EXPECT_THAT([&] { load(folder_ / "100a/CustomLayerExample_Graph_100a.bin"); },
              refuses<Unsupported>("layer '1'", "CustomLayer"));
  for (const std::string name : {"100b3_float", "100b4_half", "100b4_float", "100b4_double"}) {
    EXPECT_THAT(
        [&] { load(folder_ / name.substr(0, 5) / ("CustomLayerExample_" + name + ".bin")); },
        refuses<Unsupported>("layer 'layer1'", "customlayer100a.CustomLayer"));
  }
}

}  // namespace
}  // namespace weft::test
