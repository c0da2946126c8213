#include "weft/serialization/data/image.h"

#include <array>

#include "weft/serialization/internal/output.h"
#include "weft/serialization/internal/png_format.h"

namespace weft {
namespace {

using Rgba = std::array<int, 4>;

Rgba expand(const uint8_t* pixel, int64_t samples) {
  const int alpha = samples % 2 == 0 ? pixel[samples - 1] : 255;
  if (samples < 3) return {pixel[0], pixel[0], pixel[0], alpha};
  return {pixel[0], pixel[1], pixel[2], alpha};
}

void blend(Rgba& colour, int background) {
  const int alpha = colour[3];
  for (int channel = 0; channel < 3; ++channel) {
    colour[channel] = (colour[channel] * alpha + background * (255 - alpha) + 127) / 255;
  }
}

/// ITU-R BT.601 in 16-bit fixed point, which rounds as Pillow's convert("L") does.
int luma(const Rgba& colour) {
  return (colour[0] * 19595 + colour[1] * 38470 + colour[2] * 7471 + 32768) >> 16;
}

Tensor to_planes(const Tensor& pixels, const ImageOptions& options) {
  const int64_t samples = pixels.shape()[2];
  const int64_t channels = options.channels != 0 ? options.channels : samples < 3 ? 1 : 3;
  const int64_t count = pixels.shape()[0] * pixels.shape()[1];
  Tensor image = Tensor::uninitialized(DType::U8, {channels, pixels.shape()[0], pixels.shape()[1]});
  const auto source = pixels.values<uint8_t>();
  const auto planes = image.mutable_values<uint8_t>();
  for (int64_t pixel = 0; pixel < count; ++pixel) {
    Rgba colour = expand(&source[pixel * samples], samples);
    if (channels != 4 && colour[3] != 255) blend(colour, options.background);
    if (channels == 1) colour[0] = luma(colour);
    for (int64_t channel = 0; channel < channels; ++channel) {
      planes[channel * count + pixel] = static_cast<uint8_t>(colour[channel]);
    }
  }
  return image;
}

bool is_channel_count(int64_t count) { return count == 1 || count == 3 || count == 4; }

}  // namespace

Tensor load_image(const std::filesystem::path& path, const ImageOptions& options) {
  return internal::about_file(path, [&] {
    if (options.channels != 0 && !is_channel_count(options.channels)) {
      throw InvalidArgument("a picture gives 1, 3 or 4 channels, not ", options.channels);
    }
    internal::InputFile file(path);
    if (file.kind() == FileKind::Jpeg) {
      throw Unsupported("it is a JPEG picture, which weft does not read; convert it to PNG");
    }
    file.require_kind(FileKind::Png);
    return to_planes(internal::decode_png(file), options);
  });
}

void save_png(const std::filesystem::path& path, const Tensor& image) {
  internal::replace_file(path, [&](const std::filesystem::path& temporary) {
    if (image.dtype() != DType::U8 || image.rank() != 3 || !is_channel_count(image.shape()[0])) {
      throw InvalidArgument("a picture is u8[channels,height,width] with 1, 3 or 4 channels, not ",
                            describe(image));
    }
    const int64_t count = image.num_elements() / image.shape()[0];
    if (count == 0 || count > kMaxImagePixels) {
      throw InvalidArgument("a picture has 1 to ", kMaxImagePixels, " pixels, not ", count);
    }
    const Tensor pixels = image.transpose({1, 2, 0}).contiguous();
    internal::OutputFile(temporary).write(internal::encode_png(pixels));
  });
}

}  // namespace weft
