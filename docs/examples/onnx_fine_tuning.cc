// Gives an ImageNet classifier a new head, fine-tunes it on Fashion-MNIST, and exports it.
//
//   onnx_fine_tuning PRETRAINED.onnx DATA_FOLDER OUTPUT.onnx
//
// The model must leave its batch, height and width open.
// docs/onnx.md shows how to get such a ResNet-18, and fashion_mnist.cc credits the data.
#include <algorithm>
#include <filesystem>
#include <iostream>

#include <weft/weft.h>

using namespace weft;
namespace fs = std::filesystem;

namespace {

ComputationGraph adapt(const ComputationGraph& pretrained) {
  const std::string image = pretrained.inputs().at(0).name;
  const ComputationGraph headed = replace_head(pretrained, {.units = 10}).graph;
  GraphBuilder g(headed);

  // Small grey pictures go in, and become what the old input was.
  g.remove(image);
  auto x = g.input("picture", {"batch", 1, 28, 28});
  x = g.add("standardized", ExpressionVertex{"(a - 0.45) / 0.225"}, x);
  x = g.add("enlarged", Upsample{.factor = 3, .linear = true}, x);
  g.add(image, Merge{}, x, x, x);

  const Metadata metadata{.class_names = {"T-shirt", "Trouser", "Pullover", "Dress", "Coat",
                                          "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"},
                          .image = ImagePreprocessing{.scale = 1.0 / 255}};
  return g.build({headed.outputs().at(0).name}, {.metadata = metadata});
}

Dataset first_pictures(const fs::path& folder, const std::string& part, int64_t count) {
  const auto read = [&](const std::string& name) {
    const fs::path file = folder / (part + name);
    const Tensor all = load_idx(fs::exists(file) ? file : fs::path(file) += ".gz");
    return all.rows(0, std::min(count, all.shape()[0]));
  };
  Tensor images = read("-images-idx3-ubyte").cast(DType::F32);
  for (float& value : images.mutable_values<float>()) value /= 255;
  return {images.reshape({images.shape()[0], 1, 28, 28}), read("-labels-idx1-ubyte")};
}

void fine_tune(const fs::path& pretrained, const fs::path& data, const fs::path& output) {
  Trainer trainer(
      adapt(load_onnx(pretrained)),
      {.loss = CrossEntropy{}, .updater = AdamW{.learning_rate = 2e-3}, .schedule = OneCycle{}});
  trainer.fit(first_pictures(data, "train", 4000), {.epochs = 3, .batch_size = 32});
  save_onnx(trainer.graph(), output);

  const Model model(load_onnx(output));
  std::cout << evaluate_classification(model, first_pictures(data, "t10k", 2000)).report();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: onnx_fine_tuning PRETRAINED.onnx DATA_FOLDER OUTPUT.onnx\n";
    return 2;
  }
  try {
    fine_tune(argv[1], argv[2], argv[3]);
  } catch (const std::exception& error) {
    std::cerr << "onnx_fine_tuning: " << error.what() << '\n';
    return 1;
  }
}
