// Trains a small residual network on Fashion-MNIST, and saves it with a few test pictures.
//
//   fashion_mnist DATA_FOLDER OUTPUT_FOLDER
//
// The data is by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research, under the MIT
// licence: https://github.com/zalandoresearch/fashion-mnist
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>

#include <weft/weft.h>

using namespace weft;
namespace fs = std::filesystem;

namespace {

const std::vector<std::string> kClassNames = {"T-shirt", "Trouser",   "Pullover", "Dress",
                                              "Coat",    "Sandal",    "Shirt",    "Sneaker",
                                              "Bag",     "Ankle boot"};

std::string convolution(GraphBuilder& g, const std::string& x, int channels) {
  const Conv2d conv{.channels = channels, .kernel = 3, .padding = Padding::Same, .bias = false};
  return g.add("norm", BatchNorm{.activation = Activation::Relu}, g.add("conv", conv, x));
}

std::string stage(GraphBuilder& g, const std::string& input, int channels) {
  auto x = g.add("pool", MaxPool2d{.kernel = 2}, g.block("widen", convolution, input, channels));
  auto branch = g.block("branch", convolution, x, channels);
  return g.add("sum", ElementWiseVertex{ElementWiseVertex::Op::Add}, x, branch);
}

ComputationGraph make_network() {
  GraphBuilder g;
  auto x = g.input("image", {"batch", 1, 28, 28});
  x = g.block("stage1", stage, x, 16);
  x = g.block("stage2", stage, x, 32);
  x = g.add("dropout", Dropout{.rate = 0.1}, g.add("flatten", Flatten{}, x));
  x = g.add("hidden", Dense{.units = 128, .activation = Activation::Relu}, x);
  const Metadata metadata{.class_names = kClassNames,
                          .image = ImagePreprocessing{.scale = 1.0 / 255}};
  return g.build({g.add("logits", Dense{.units = 10}, x)}, {.seed = 1, .metadata = metadata});
}

Tensor read(const fs::path& file) {
  return load_idx(fs::exists(file) ? file : fs::path(file) += ".gz");
}

/// The pictures as u8 [count, 1, 28, 28], and their classes.
struct Pictures {
  Pictures(const fs::path& folder, const std::string& part)
      : pixels(read(folder / (part + "-images-idx3-ubyte"))),
        labels(read(folder / (part + "-labels-idx1-ubyte"))) {
    pixels = pixels.reshape({pixels.shape()[0], 1, 28, 28});
  }

  Dataset dataset() const {
    Tensor images = pixels.cast(DType::F32);
    for (float& value : images.mutable_values<float>()) value /= 255;
    return {images, labels};
  }

  Tensor pixels;
  Tensor labels;
};

void train(const fs::path& data, const fs::path& output) {
  const Pictures training(data, "train");
  const Pictures test(data, "t10k");

  Trainer trainer(make_network(), {.loss = CrossEntropy{.smoothing = 0.05},
                                   .updater = AdamW{.learning_rate = 5e-3, .weight_decay = 0.05},
                                   .schedule = OneCycle{}});
  const auto start = std::chrono::steady_clock::now();
  trainer.fit(training.dataset(), {.epochs = 4, .batch_size = 64});
  const auto seconds = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);

  fs::create_directories(output);
  save(trainer.graph(), output / "fashion.weft");
  const Model model(load(output / "fashion.weft"));
  std::cout << "Trained in " << seconds << " s. On the test set:\n\n"
            << evaluate_classification(model, test.dataset()).report();

  // Each picture is named for its true class.
  const std::vector<int64_t> classes = test.labels.to_vector<int64_t>();
  for (int64_t i = 0; i < std::min<int64_t>(5, std::ssize(classes)); ++i) {
    save_png(test.pixels.rows(i, i + 1).reshape({1, 28, 28}),
             output / join_text(i, '-', kClassNames[classes[i]], ".png"));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: fashion_mnist DATA_FOLDER OUTPUT_FOLDER\n";
    return 2;
  }
  try {
    train(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << "fashion_mnist: " << error.what() << '\n';
    return 1;
  }
}
