#include "weft/serialization/data/image.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <type_traits>

#include "weft/serialization/data/pictures/png_format.h"
#include "weft/serialization/io/output.h"

namespace weft {
namespace {

using internal::FileKind;
template <typename Pixel>
using Rgba = std::array<std::conditional_t<std::is_integral_v<Pixel>, int, float>, 4>;

template <typename Pixel>
Rgba<Pixel> expand(const Pixel* pixel, int64_t samples) {
  const Pixel alpha = samples % 2 == 0 ? pixel[samples - 1] : 255;
  if (samples < 3) return {pixel[0], pixel[0], pixel[0], alpha};
  return {pixel[0], pixel[1], pixel[2], alpha};
}

int blend(int level, int alpha, int background) {
  return (level * alpha + background * (255 - alpha) + 127) / 255;
}
float blend(float level, float alpha, float background) {
  return std::lerp(background, level, alpha / 255);
}

/// ITU-R BT.601. In 16-bit fixed point it rounds as Pillow's convert("L") does.
int luma(const Rgba<uint8_t>& colour) {
  return (colour[0] * 19595 + colour[1] * 38470 + colour[2] * 7471 + 32768) >> 16;
}
float luma(const Rgba<float>& colour) {
  return colour[0] * 0.299F + colour[1] * 0.587F + colour[2] * 0.114F;
}

/// `background`, unless all that is drawn would vanish on it, as a white glyph does on white.
template <typename Pixel>
int choose_background(std::span<const Pixel> pixels, int64_t samples, int background) {
  constexpr int kLeastContrast = 32;
  bool is_drawn = false;
  for (size_t pixel = 0; samples % 2 == 0 && pixel < pixels.size(); pixel += samples) {
    const Rgba<Pixel> colour = expand(&pixels[pixel], samples);
    is_drawn |= colour[3] > 0;
    for (int channel = 0; channel < 3; ++channel) {
      if (std::abs(colour[channel] - background) * colour[3] > kLeastContrast * 255)
        return background;
    }
  }
  return !is_drawn ? background : background < 128 ? 255 : 0;
}

template <typename Pixel>
Tensor with_channels(const Tensor& stored, int64_t channels, int usual_background) {
  const int64_t samples = stored.shape()[2];
  Tensor pixels = Tensor::uninitialized(stored.dtype(), stored.shape().with_size(2, channels));
  const std::span<const Pixel> source = stored.values<Pixel>();
  const typename Rgba<Pixel>::value_type background =
      choose_background(source, samples, usual_background);
  Pixel* out = pixels.mutable_values<Pixel>().data();
  for (size_t pixel = 0; pixel < source.size(); pixel += samples) {
    Rgba<Pixel> colour = expand(&source[pixel], samples);
    for (int channel = 0; channel < 3 && channels != 4 && colour[3] != 255; ++channel)
      colour[channel] = blend(colour[channel], colour[3], background);
    if (channels == 1) colour[0] = luma(colour);
    for (int64_t channel = 0; channel < channels; ++channel)
      *out++ = static_cast<Pixel>(colour[channel]);
  }
  return pixels;
}

/// Deep samples as f32. Those of 16 bits are brought to 0..255; wider ones have no such range.
Tensor on_byte_scale(const Tensor& stored) {
  if (stored.dtype() == DType::U8) return stored;
  const float divisor = element_bytes(stored.dtype()) == 2 ? 257 : 1;
  Tensor pixels = stored.cast(DType::F32).clone();
  for (float& level : pixels.mutable_values<float>()) {
    if (!std::isfinite(level)) throw FormatError("the picture holds ", level);
    level /= divisor;
  }
  return pixels;
}

/// A view that has the channels first and the picture upright.
Tensor upright_planes(internal::StoredPicture& picture) {
  const int code = picture.orientation;
  const Tensor planes = picture.pixels.transpose({2, code > 4 ? 1 : 0, code > 4 ? 0 : 1});
  auto* first = static_cast<uint8_t*>(picture.pixels.mutable_data());
  Strides strides = planes.strides();
  const auto reverse = [&](int axis) {
    first += (planes.shape()[axis] - 1) * strides[axis] * element_bytes(planes.dtype());
    strides[axis] = -strides[axis];
  };
  if (code == 3 || code == 4 || code == 7 || code == 8) reverse(1);
  if (code == 2 || code == 3 || code == 6 || code == 7) reverse(2);
  return Tensor::view(planes.dtype(), planes.shape(), strides, first, planes.owner());
}

Tensor to_planes(internal::StoredPicture picture, const ImageOptions& options) {
  const int64_t samples = picture.pixels.shape()[2];
  const int64_t channels = options.channels != 0 ? options.channels : samples < 3 ? 1 : 3;
  picture.pixels = on_byte_scale(picture.pixels);
  if (channels != samples) {
    const auto convert =
        picture.pixels.dtype() == DType::U8 ? with_channels<uint8_t> : with_channels<float>;
    picture.pixels = convert(picture.pixels, channels, options.background);
  }
  return upright_planes(picture).contiguous();
}

internal::StoredPicture decode_picture(const std::filesystem::path& path) {
  internal::InputFile file(path);
  switch (const FileKind kind = file.kind()) {
    case FileKind::Png:
      return internal::decode_png(file);
    case FileKind::Jpeg:
      return internal::decode_jpeg(file);
    case FileKind::Webp:
      return internal::decode_webp(file);
    case FileKind::Gif:
      return internal::decode_gif(file);
    case FileKind::Tiff:
      return internal::decode_tiff(path);
    case FileKind::Bitmap:
      return internal::decode_bitmap(file);
    case FileKind::OtherPicture:
      throw Unsupported("it is ", kind, "; convert it to PNG or JPEG");
    default:
      throw FormatError(
          "expected a PNG, JPEG, WebP, TIFF, BMP, GIF or Netpbm picture, but the file is ", kind);
  }
}

bool is_channel_count(int64_t count) { return count == 1 || count == 3 || count == 4; }

}  // namespace

Tensor load_image(const std::filesystem::path& path, const ImageOptions& options) {
  return internal::about_file(path, [&] {
    if (options.channels != 0 && !is_channel_count(options.channels)) {
      throw InvalidArgument("a picture gives 1, 3 or 4 channels, not ", options.channels);
    }
    return to_planes(decode_picture(path), options);
  });
}

void save_png(const Tensor& image, const std::filesystem::path& path) {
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
