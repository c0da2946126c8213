// The programs of docs/examples that need files. docs/examples/CMakeLists.txt runs the others.
#include <gmock/gmock.h>

#include "tests/support/folders.h"
#include "tests/support/program.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

/// Writes `count` pictures and their labels. A picture's class is the place of its white stripe.
void write_stripes(const ScratchFolder& folder, const std::string& prefix, int count) {
  const std::string size =
      "\0\0"s + static_cast<char>(count / 256) + static_cast<char>(count % 256);
  std::string images = "\0\0\x08\3"s + size + "\0\0\0\x1c\0\0\0\x1c"s;
  std::string labels = "\0\0\x08\1"s + size;
  for (int index = 0; index < count; ++index) {
    const int label = index % 10;
    labels += static_cast<char>(label);
    images += std::string(28 * 28, '\0').replace(28 * (4 + 2 * label), 56, 56, '\xff');
  }
  folder.write(prefix + "-images-idx3-ubyte", images);
  folder.write(prefix + "-labels-idx1-ubyte", labels);
}

TEST(Examples, FashionMnistTrainsAndSavesAModelThatClassifiesItsPictures) {
  const ScratchFolder data;
  const ScratchFolder output;
  write_stripes(data, "train", 150);
  write_stripes(data, "t10k", 20);
  const Outcome training =
      run_program({program_folder() / "fashion_mnist", data.path(), output.path()}, data.path());
  ASSERT_EQ(training.status, 0) << training.err;
  EXPECT_THAT(training.out, HasSubstr("accuracy"));

  std::vector<std::string> command = {program_folder() / "weft", "run", "fashion.weft"};
  for (const std::string& name : output.names()) {
    if (name.ends_with(".png")) command.push_back(name);
  }
  const Outcome run = run_program(command, output.path());
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("\n0-T-shirt.png +[A-Z][a-z -]+ [0-9.]+%"));
}

TEST(Examples, FashionMnistNamesTheFileThatIsMissing) {
  const ScratchFolder empty;
  const Outcome outcome = run_program({program_folder() / "fashion_mnist", ".", "."}, empty.path());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("-ubyte"));
}

TEST(Examples, OnnxFineTuningExportsAModelThatHasLearnedTheNewClasses) {
  const ScratchFolder folder;
  write_stripes(folder, "train", 640);
  write_stripes(folder, "t10k", 20);
  GraphBuilder g;
  auto x = g.input("image", {"batch", 3, 84, 84});
  x = g.add("conv", Conv2d{.channels = 4, .kernel = 6, .stride = 6}, x);
  x = g.add("flatten", Flatten{}, g.add("norm", BatchNorm{.activation = Activation::Relu}, x));
  save_onnx(g.build({g.add("logits", Dense{1000}, x)}), folder / "pretrained.onnx");

  const Outcome outcome = run_program(
      {program_folder() / "onnx_fine_tuning", "pretrained.onnx", ".", "tuned.onnx"}, folder.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("accuracy 100"));
  const ComputationGraph tuned = load_onnx(folder / "tuned.onnx");
  EXPECT_EQ(tuned.metadata().class_names.at(9), "Ankle boot");
  EXPECT_FALSE(identical(tuned.weight("conv.weight"),
                         load_onnx(folder / "pretrained.onnx").weight("conv.weight")));
}

TEST(Examples, FromCRunsAndFineTunesTheModelOfTheQuickStart) {
  const ScratchFolder folder;
  EXPECT_THAT(run_program({program_folder() / "from_c"}, folder.path()).err,
              HasSubstr("halves.weft"));
  ASSERT_EQ(run_program({program_folder() / "quick_start"}, folder.path()).status, 0);
  EXPECT_EQ(run_program({program_folder() / "from_c"}, folder.path()).out,
            "the top is brighter\nthe loss is now 0.00\n");
  EXPECT_EQ(load(folder / "contrary.weft").outputs()[0].name, "logits");
}

/// The least ResNet that transformers could have saved.
void write_resnet(const ScratchFolder& folder) {
  std::filesystem::create_directory(folder / "resnet-18");
  folder.write("resnet-18/config.json", R"({"model_type": "resnet", "layer_type": "basic",
    "architectures": ["ResNetForImageClassification"], "embedding_size": 16, "depths": [1],
    "hidden_sizes": [16], "id2label": {"0": "a", "1": "b", "2": "c"}})");
  folder.write("resnet-18/preprocessor_config.json", R"({"size": 16, "do_resize": true,
    "image_processor_type": "ViTImageProcessor"})");
  NamedTensors weights = {{"classifier.1.weight", Tensor::zeros(DType::F32, {3, 16})},
                          {"classifier.1.bias", Tensor::zeros(DType::F32, {3})}};
  const auto add_layer = [&](const std::string& name, int64_t channels, int64_t kernel) {
    GraphBuilder g;
    const auto x = g.add("convolution", Conv2d{.channels = 16, .kernel = kernel, .bias = false},
                         g.input("x", {1, channels, 8, 8}));
    for (const auto& [part, tensor] : g.build({g.add("normalization", BatchNorm{}, x)}).weights())
      weights.set(join_text("resnet.", name, '.', part), tensor);
  };
  add_layer("embedder.embedder", 3, 7);
  add_layer("encoder.stages.0.layers.0.layer.0", 16, 3);
  add_layer("encoder.stages.0.layers.0.layer.1", 16, 3);
  save_safetensors(weights, folder / "resnet-18/model.safetensors");
}

TEST(Examples, PicturesFineTunesAHuggingFaceClassifierAndPredictsWithIt) {
  const ScratchFolder folder;
  write_resnet(folder);
  const auto write = [&](const std::string& place, int count, int brightness) {
    std::filesystem::create_directories(folder / place);
    for (int i = 0; i < count; ++i) {
      save_png(Tensor::full(DType::U8, {3, 4, 4}, brightness + i % 20),
               folder / join_text(place, '/', i, ".png"));
    }
  };
  write("photos/day", 200, 220);
  write("photos/night", 200, 10);
  write("new-photos", 1, 15);

  const Outcome outcome = run_program({program_folder() / "pictures"}, folder.path());
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("accuracy 100.00% on 80 validation examples\n"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(read_file(folder / "predictions.csv"), HasSubstr("new-photos/0.png,night,"));
  EXPECT_THAT(load(folder / "pets.onnx").metadata().class_names,
              testing::ElementsAre("day", "night"));
}

}  // namespace
}  // namespace weft::test
