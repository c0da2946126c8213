#include "weft/serialization/data/pictures/picture_encoder.h"

#include <algorithm>
#include <cmath>

#include "weft/serialization/data/image.h"
#include "weft/serialization/io/descriptor.h"

namespace weft::internal {
namespace {

using Fit = ImagePreprocessing::Fit;

constexpr int64_t kLevels = 256;
constexpr int64_t kLongestSide = int64_t{1} << 15;

bool is_channels(const Size& size) { return size == 1 || size == 3 || size == 4; }

double for_channel(const std::vector<double>& values, std::string_view name, int64_t channel,
                   int64_t channels, double absent) {
  if (values.size() > 1 && std::ssize(values) != channels) {
    throw InvalidArgument("the model's preprocessing has ", values.size(), " numbers in '", name,
                          "' for ", channels, " channels");
  }
  return values.empty() ? absent : values[values.size() == 1 ? 0 : channel];
}

void require_length(int64_t length, std::string_view name) {
  if (length < 0 || length > kLongestSide) {
    throw InvalidArgument("the ", name, " for pictures is ", length, ", but the limit is 0 to ",
                          kLongestSide);
  }
}

/// Where the centre crop starts. torchvision rounds a half to the even number.
int64_t centred(int64_t resized, int64_t size) {
  const int64_t excess = resized - size;
  return excess / 2 + (excess % 4 == 3 ? 1 : 0);
}

/// The length of the other side once `side` has become `new_side`, rounded down as in torchvision.
int64_t in_proportion(int64_t other, int64_t side, int64_t new_side) {
  return std::max<int64_t>(other * new_side / side, 1);
}

}  // namespace

PictureEncoder::PictureEncoder(const ComputationGraph& graph, const Augmentation& augmentation)
    : augmentation_(augmentation) {
  if (graph.inputs().size() != 1) {
    throw InvalidArgument("a picture fills one input, but the model has ", graph.inputs().size(),
                          "; give them all as arrays in an .npz file");
  }
  input_ = graph.inputs()[0];
  settings_ = graph.metadata().image.value_or(ImagePreprocessing{});
  read_form();
  if (!graph.metadata().image) {
    throw InvalidArgument(
        "the model does not say how pixels become its input; set `.preset` to ",
        "imagenet, or `.scale`, `.mean` and `.deviation` (Metadata::image), or give an .npy ",
        "array of ", input_.type);
  }
  require_length(height_, "height");
  require_length(width_, "width");
  require_length(settings_.shorter_side, "shorter side");
  require_length(augmentation.shift, "shift");
  make_levels();
}

void PictureEncoder::read_form() {
  const TensorType& type = input_.type;
  // Some exporters name the channels' axis, and then the mean tells how many there are.
  const Size stated = std::max<size_t>(settings_.mean.size(), settings_.deviation.size());
  int height_axis = 1;
  if (type.rank() == 4 && is_channels(type[1]) &&
      (type[1] != 4 || !(type[3] == 1 || type[3] == 3))) {
    channels_ = type[1].number();
    height_axis = 2;
  } else if (type.rank() == 4 && is_channels(type[3])) {
    form_ = Form::ChannelsLast;
    channels_ = type[3].number();
  } else if (type.rank() == 4 && !type[1].is_number()) {
    channels_ = is_channels(stated) && stated != 1 ? stated.number() : 3;
    height_axis = 2;
  } else if (type.rank() == 3) {
    form_ = Form::Grey;
  } else {
    height_axis = 0;
  }
  if (height_axis == 0 || !(is_floating(type.dtype) || type.dtype == DType::U8) ||
      type[height_axis] == 0 || type[height_axis + 1] == 0) {
    throw InvalidArgument("the model's input '", input_.name, "' is ", type, ", but a picture ",
                          "needs floats or u8 as [batch,channels,height,width] or with the ",
                          "channels last, and 1, 3 or 4 of them");
  }
  const Size& height = type[height_axis];
  const Size& width = type[height_axis + 1];
  height_ = height.is_number() ? height.number() : settings_.height;
  width_ = width.is_number() ? width.number() : settings_.width;
  if ((settings_.height != 0 && settings_.height != height_) ||
      (settings_.width != 0 && settings_.width != width_)) {
    throw InvalidArgument("the preprocessing makes pictures ", settings_.width, " wide and ",
                          settings_.height, " high, but the model's input '", input_.name, "' is ",
                          type, "; set `.height` and `.width`, and `.shorter_side`, to suit it");
  }
}

void PictureEncoder::make_levels() {
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const double mean = for_channel(settings_.mean, "mean", channel, channels_, 0);
    const double deviation = for_channel(settings_.deviation, "deviation", channel, channels_, 1);
    lines_.emplace_back(settings_.scale / deviation, -mean / deviation);
    for (int pixel = 0; pixel < kLevels; ++pixel) {
      const auto level = static_cast<float>((pixel * settings_.scale - mean) / deviation);
      const bool is_byte = level >= 0 && level <= 255 && level == std::floor(level);
      if (!std::isfinite(level) || std::isinf(deviation) ||
          (input_.type.dtype == DType::U8 && !is_byte)) {
        throw InvalidArgument("the model's preprocessing cannot give ", input_.type.dtype,
                              ": its scale is ", settings_.scale, ", its mean ", mean,
                              " and its deviation ", deviation);
      }
      levels_.push_back(level);
    }
  }
}

Canvas PictureEncoder::prepare(const std::filesystem::path& path) const {
  const Tensor image = load_image(path, {.channels = static_cast<int>(channels_)});
  return about_file(path, [&] { return fit(image); });
}

Canvas PictureEncoder::prepare_grey(const Tensor& grey) const {
  if (channels_ == 1) return fit(grey);
  Tensor image = Tensor::full(DType::U8, grey.shape().with_size(0, channels_), 255);
  image.rows(0, 3).copy_from(grey);
  return fit(image);
}

Canvas PictureEncoder::fit(const Tensor& image) const {
  const int64_t height = image.shape()[1];
  const int64_t width = image.shape()[2];
  int64_t rows = height;
  int64_t columns = width;
  const auto scale_height = [&](int64_t to) { columns = in_proportion(width, height, rows = to); };
  const auto scale_width = [&](int64_t to) { rows = in_proportion(height, width, columns = to); };
  if (settings_.fit == Fit::Crop && settings_.shorter_side > 0) {
    height < width ? scale_height(settings_.shorter_side) : scale_width(settings_.shorter_side);
  } else if (height_ > 0 && width_ > 0 && settings_.fit != Fit::Crop) {
    // The proportions agree if scaling to the input's height gives its width, to the nearest pixel.
    if (settings_.fit == Fit::Refuse && 2 * std::abs(width * height_ - width_ * height) > height) {
      throw InvalidArgument("the picture is ", width, " wide and ", height, " high, but the model ",
                            "takes ", width_, " by ", height_, " and does not say whether to crop ",
                            "or stretch; say which with `.fit`");
    }
    rows = height_;
    columns = width_;
  } else if (height_ > 0 || width_ > 0) {
    height_* width > width_* height ? scale_height(height_) : scale_width(width_);
  }
  Canvas canvas = {.height = height_ > 0 ? height_ : rows, .width = width_ > 0 ? width_ : columns};
  const Window down = window(rows, canvas.height);
  const Window across = window(columns, canvas.width);
  if (std::max(rows, columns) > kMaxImagePixels || down.count > kMaxImagePixels / across.count) {
    throw Unsupported("the picture would be resized to ", columns, " by ", rows,
                      " pixels, but the limit is ", kMaxImagePixels, " pixels");
  }
  canvas.pixels = resize(image, down, across, settings_.filter);
  return canvas;
}

Window PictureEncoder::window(int64_t resized, int64_t size) const {
  int64_t first = centred(resized, size);
  int64_t end = first + size;
  if (augmentation_.crop && resized > size) {
    // A very long picture would otherwise make a canvas of any size.
    first = std::max<int64_t>(first - 2 * size, 0);
    end = std::min(end + 2 * size, resized);
  }
  return {resized, first - augmentation_.shift, end - first + 2 * augmentation_.shift};
}

Tensor PictureEncoder::encode(std::span<const Canvas> canvases, const Random& random) const {
  const int64_t count = std::ssize(canvases);
  const int64_t height = canvases.empty() ? height_ : canvases[0].height;
  const int64_t width = canvases.empty() ? width_ : canvases[0].width;
  Tensor batch = Tensor::uninitialized(DType::F32, {count, channels_, height, width});
  float* const out = batch.mutable_values<float>().data();
  for (int64_t row = 0; row < count; ++row) {
    write(canvases[row], random.fork(row), out + row * channels_ * height * width);
  }
  if (form_ == Form::ChannelsLast) batch = batch.transpose({0, 2, 3, 1}).contiguous();
  if (form_ == Form::Grey) batch = batch.reshape({count, height, width});
  return batch.cast(input_.type.dtype);
}

void PictureEncoder::write(const Canvas& canvas, const Random& random, float* out) const {
  const int64_t rows = canvas.pixels.shape()[1];
  const int64_t columns = canvas.pixels.shape()[2];
  const auto top = static_cast<int64_t>(random.bits(0) % (rows - canvas.height + 1));
  const auto left = static_cast<int64_t>(random.bits(1) % (columns - canvas.width + 1));
  const bool is_mirrored = augmentation_.flip && random.bits(2) % 2 == 1;
  const bool is_deep = canvas.pixels.dtype() != DType::U8;
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const int64_t source = settings_.bgr && channels_ > 1 && channel < 3 ? 2 - channel : channel;
    const float* const levels = &levels_[channel * kLevels];
    const auto scaled = [&, line = lines_[channel]](float pixel) {
      const auto level = static_cast<float>(pixel * line.first + line.second);
      return input_.type.dtype == DType::U8 ? std::clamp(std::round(level), 0.0F, 255.0F) : level;
    };
    for (int64_t row = top; row < top + canvas.height; ++row, out += canvas.width) {
      const int64_t start = (source * rows + row) * columns + left;
      if (is_deep) {
        std::ranges::transform(canvas.pixels.values<float>().subspan(start, canvas.width), out,
                               scaled);
      } else {
        const uint8_t* const line = static_cast<const uint8_t*>(canvas.pixels.data()) + start;
        std::transform(line, line + canvas.width, out,
                       [&](uint8_t pixel) { return levels[pixel]; });
      }
      if (is_mirrored) std::reverse(out, out + canvas.width);
    }
  }
}

}  // namespace weft::internal
