#include "weft/serialization/data/image_input.h"

#include <cmath>

#include "weft/serialization/data/image.h"
#include "weft/serialization/internal/descriptor.h"
#include "weft/serialization/internal/resize.h"

namespace weft {
namespace {

/// The graph's input, if pictures can be fed to it.
const TensorType& picture_input(const ComputationGraph& graph) {
  if (graph.inputs().size() != 1) {
    throw InvalidArgument("a picture fills one input, but the model has ", graph.inputs().size(),
                          "; give them all as arrays in an .npz file");
  }
  const auto& [name, type] = graph.inputs()[0];
  if (type.rank() != 4 || !is_floating(type.dtype) ||
      (type[1] != 1 && type[1] != 3 && type[1] != 4) || type[2] == 0 || type[3] == 0) {
    throw InvalidArgument("the model's input '", name, "' is ", type, ", but a picture needs ",
                          "floating-point [batch,channels,height,width] with 1, 3 or 4 channels");
  }
  if (!graph.metadata().image) {
    throw InvalidArgument("the model does not say how pixels become its input; set ",
                          "Metadata::image before saving it, or give an .npy array of ", type);
  }
  return type;
}

Tensor fit(const Tensor& image, const TensorType& input) {
  const int64_t height = image.shape()[1];
  const int64_t width = image.shape()[2];
  const int64_t new_height = input[2].is_number() ? input[2].number() : height;
  const int64_t new_width = input[3].is_number() ? input[3].number() : width;
  if (height == new_height && width == new_width) return image.cast(DType::F32);

  // The proportions agree if scaling to the input's height gives its width, to the nearest pixel.
  const double scale = static_cast<double>(new_height) / static_cast<double>(height);
  const double excess = static_cast<double>(width) * scale - static_cast<double>(new_width);
  if (!input[2].is_number() || !input[3].is_number() || std::abs(excess) > 0.5) {
    throw InvalidArgument("the picture is ", width, " wide and ", height, " high, but the model ",
                          "takes ", input[3], " by ", input[2],
                          " and does not say whether to crop ",
                          "or stretch; bring the picture to those proportions first");
  }
  return internal::resize_bilinear(image, new_height, new_width);
}

double for_channel(const std::vector<double>& values, std::string_view name, int64_t channel,
                   int64_t channels, double absent) {
  if (values.size() > 1 && std::ssize(values) != channels) {
    throw InvalidArgument("the model's preprocessing has ", values.size(), " numbers in '", name,
                          "' for ", channels, " channels");
  }
  return values.empty() ? absent : values[values.size() == 1 ? 0 : channel];
}

void normalize(Tensor& image, const ImagePreprocessing& settings) {
  const int64_t channels = image.shape()[0];
  const int64_t pixels = image.num_elements() / channels;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double mean = for_channel(settings.mean, "mean", channel, channels, 0);
    const double deviation = for_channel(settings.deviation, "deviation", channel, channels, 1);
    if (!std::isfinite((settings.scale - mean) / deviation) || std::isinf(deviation)) {
      throw InvalidArgument("the model's preprocessing cannot be applied: its scale is ",
                            settings.scale, ", its mean ", mean, " and its deviation ", deviation);
    }
    for (float& value : image.mutable_values<float>().subspan(channel * pixels, pixels)) {
      value = static_cast<float>((value * settings.scale - mean) / deviation);
    }
  }
}

}  // namespace

Tensor load_image_input(const std::filesystem::path& path, const ComputationGraph& graph) {
  const TensorType input = internal::about_file(path, [&] { return picture_input(graph); });
  const Tensor pixels = load_image(path, {.channels = static_cast<int>(input[1].number())});
  return internal::about_file(path, [&] {
    Tensor image = fit(pixels, input);
    normalize(image, *graph.metadata().image);
    return image.reshape({1, image.shape()[0], image.shape()[1], image.shape()[2]});
  });
}

}  // namespace weft
