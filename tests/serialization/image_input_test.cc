// tests/conformance/test_pictures.py compares the resizing with Pillow's.
#include "weft/serialization/data/image_input.h"

#include "tests/serialization/checks.h"
#include "weft/graph/graph_builder.h"
#include "weft/graph/vertices/dense.h"
#include "weft/serialization/data/image.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using Fit = ImagePreprocessing::Fit;

Tensor input_for(const Sizes& sizes, const Tensor& picture,
                 const std::optional<ImagePreprocessing>& image = ImagePreprocessing{.scale = 1}) {
  const ScratchFolder folder;
  save_png(picture, folder / "a.png");
  GraphBuilder g;
  const auto output = g.add("same", ActivationVertex{}, g.input("image", sizes));
  return load_image_input(folder / "a.png",
                          g.build({output}, {.metadata = Metadata{.image = image}}));
}

Tensor grey(int64_t height, int64_t width) {
  return Tensor::full(DType::U8, {1, height, width}, 51);
}

TEST(ImageInput, ScaleMeanAndDeviationApplyPerChannel) {
  const ImagePreprocessing image = {.mean = {0.1}, .deviation = {1, 0.5, 0.1}};
  const Tensor input = input_for({"batch", 3, 1, 1}, grey(1, 1), image);  // 51 / 255 = 0.2
  EXPECT_EQ(describe(input), "f32[1,3,1,1]");
  EXPECT_THAT(input.to_vector<float>(), ElementsAre(FloatEq(0.1), FloatEq(0.2), FloatEq(1)));
}

TEST(ImageInput, APictureOfTheSameProportionsIsResized) {
  // Halving weighs the three pixels in reach by 3/7, 3/7 and 1/7.
  const Tensor picture = Tensor::of<uint8_t>({1, 2, 4}, {7, 14, 21, 70, 7, 14, 21, 70});
  EXPECT_THAT(input_for({1, 1, 1, 2}, picture).to_vector<float>(),
              ElementsAre(FloatEq(3 + 6 + 3), FloatEq(2 + 9 + 30)));
  EXPECT_EQ(describe(input_for({1, 1, 28, 28}, grey(300, 301))), "f32[1,1,28,28]");
  EXPECT_EQ(describe(input_for({1, 1, "height", "width"}, grey(3, 5))), "f32[1,1,3,5]");
}

TEST(ImageInput, ChannelsMayComeLastAndReversed) {
  const Tensor picture = Tensor::of<uint8_t>({3, 1, 2}, {1, 2, 3, 4, 5, 6});
  const Tensor input = input_for({"n", 2, 2, 3}, picture,
                                 ImagePreprocessing{.scale = 1, .fit = Fit::Stretch, .bgr = true});
  EXPECT_EQ(describe(input), "f32[1,2,2,3]");
  EXPECT_THAT(input.to_vector<float>(), ElementsAre(5, 3, 1, 6, 4, 2, 5, 3, 1, 6, 4, 2));
}

TEST(ImageInput, AnOpenSizeFollowsThePreprocessingOrTheProportions) {
  EXPECT_EQ(describe(input_for({"n", "c", "h", "w"}, grey(30, 50), imagenet_preprocessing())),
            "f32[1,3,224,224]");
  EXPECT_EQ(describe(input_for({"n", 1, 10, "w"}, grey(20, 50))), "f32[1,1,10,25]");
  EXPECT_THAT([] { input_for({1, 3, 299, 299}, grey(2, 2), imagenet_preprocessing()); },
              refuses<InvalidArgument>("224", "f32[1,3,299,299]"));
}

TEST(ImageInput, WhatIsAmbiguousOrImpossibleIsRefused) {
  EXPECT_THAT([] { input_for({1, 1, 28, 28}, grey(48, 64)); },
              refuses<InvalidArgument>("a.png", "64 wide and 48 high", "28 by 28", "crop"));
  EXPECT_THAT([] { input_for({1, 1, 2, 2}, grey(2, 2), std::nullopt); },
              refuses<InvalidArgument>("Metadata::image", ".npy"));
  EXPECT_THAT([] { input_for({"batch", 4}, grey(2, 2)); },
              refuses<InvalidArgument>("f32[batch,4]", "channels"));
  EXPECT_THAT([] { input_for({1, 2, 2, 2}, grey(2, 2)); }, refuses<InvalidArgument>("1, 3 or 4"));
  EXPECT_THAT([] { input_for({1, 3, 2, 2}, grey(2, 2), ImagePreprocessing{.mean = {1, 2}}); },
              refuses<InvalidArgument>("mean"));
  EXPECT_THAT([] { input_for({1, 1, 2, 2}, grey(2, 2), ImagePreprocessing{.deviation = {0}}); },
              refuses<InvalidArgument>("deviation"));
}

}  // namespace
}  // namespace weft::test
