// Quantised weights in .weft and ONNX files.
#include "tests/serialization/checks.h"
#include "tests/support/graphs.h"
#include "tests/support/networks.h"
#include "weft/graph/editing/quantization.h"
#include "weft/graph/graph_data.h"
#include "weft/graph/runtime/model.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/model_file.h"

namespace weft::test {
namespace {

class QuantizedFile : public testing::Test {
 protected:
  static ComputationGraph wide_layer() {
    GraphBuilder g;
    return g.build({g.add("layer", Dense{.units = 256}, g.input("x", {"batch", 1024}))});
  }

  /// The path of a file whose 4-bit weight has been tampered with.
  std::filesystem::path saved_after(const std::function<void(internal::Weight&)>& change) const {
    internal::GraphData data = quantize(wide_layer(), {.bits = 4}).data();
    change(data.weights.at("layer.weight"));
    save(ComputationGraph(std::move(data)), folder_ / "wrong.weft");
    return folder_ / "wrong.weft";
  }

  const ScratchFolder folder_;
};

TEST_F(QuantizedFile, StaysSmallAndGivesTheSameResults) {
  const Tensor x = random_floats({3, 1024});
  // With 4 bits, each 32 weights also have 2 bytes of scale and 1 of zero point.
  for (const auto& [bits, bytes] : {std::pair(8, 1.0), std::pair(4, 0.5 + 3.0 / 32)}) {
    const ComputationGraph graph = quantize(wide_layer(), {.bits = bits});
    for (const char* name : {"model.weft", "model.onnx"}) {
      save(graph, folder_ / name);
      EXPECT_LT(std::filesystem::file_size(folder_ / name), 256 * 1024 * bytes * 1.1) << name;
      EXPECT_EQ(difference(Model(load(folder_ / name)).run(x), Model(graph).run(x)), "") << name;
    }
  }
}

TEST_F(QuantizedFile, ACheckpointGoesOnTrainingThroughTheRounding) {
  const Batch batch = pictures(4, 6, 6);
  const QuantizationOptions options = {.calibration = {{{"input", random_floats({4, 3, 6, 6})}}},
                                       .for_training = true};
  Trainer trainer(quantize(picture_network(), options), {.loss = CrossEntropy{}});
  trainer.step(batch);
  save_checkpoint(trainer.state(), folder_ / "checkpoint.weft");

  const TrainingState state = load_checkpoint(folder_ / "checkpoint.weft");
  Trainer resumed(state.graph, {.loss = CrossEntropy{}});
  resumed.restore(state);
  EXPECT_EQ(resumed.step(batch), trainer.step(batch));
  EXPECT_EQ(difference(finish_quantization(resumed.graph()).weights(),
                       finish_quantization(trainer.graph()).weights(), 0),
            "");
}

TEST_F(QuantizedFile, PartsThatDoNotSuitEachOtherAreRefusedByName) {
  using internal::Weight;
  const std::vector<std::function<void(Weight&)>> changes = {
      [](Weight& weight) { weight.tensor = Tensor::zeros(DType::U8, {256, 511}); },
      [](Weight& weight) { weight.steps->bits = 3; },
      [](Weight& weight) { weight.steps->axis = 2; },
      [](Weight& weight) { weight.steps->block = 64; },
      [](Weight& weight) { weight.steps->zeros = Tensor::zeros(DType::I8, {256, 31}); },
      [](Weight& weight) { weight.steps->zeros = Tensor(); },
      [](Weight& weight) { weight.steps->scales = Tensor(); },
      [](Weight& weight) { weight.steps->scales = Tensor::full(DType::F32, {256, 32}, NAN); },
  };
  for (const auto& change : changes) {
    EXPECT_THAT([&] { load(saved_after(change)); },
                refuses<InvalidArgument>("wrong.weft", "layer"));
  }
}

}  // namespace
}  // namespace weft::test
