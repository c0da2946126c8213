#include "weft/serialization/data/image.h"

#include <array>

#include "weft/serialization/data/pictures/jpeg_format.h"
#include "weft/serialization/data/pictures/png_format.h"
#include "weft/serialization/io/output.h"

namespace weft {
namespace {

using internal::FileKind;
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

/// A view that has the channels first and the picture upright.
Tensor upright_planes(internal::StoredPicture& picture) {
  const int code = picture.orientation;
  const Tensor planes = picture.pixels.transpose({2, code > 4 ? 1 : 0, code > 4 ? 0 : 1});
  auto* first = static_cast<uint8_t*>(picture.pixels.mutable_data());
  Strides strides = planes.strides();
  const auto reverse = [&](int axis) {
    first += (planes.shape()[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  };
  if (code == 3 || code == 4 || code == 7 || code == 8) reverse(1);
  if (code == 2 || code == 3 || code == 6 || code == 7) reverse(2);
  return Tensor::view(DType::U8, planes.shape(), strides, first, planes.owner());
}

Tensor to_planes(internal::StoredPicture picture, const ImageOptions& options) {
  const int64_t samples = picture.pixels.shape()[2];
  const int64_t channels = options.channels != 0 ? options.channels : samples < 3 ? 1 : 3;
  if (channels != samples) {
    Tensor pixels = Tensor::uninitialized(DType::U8, picture.pixels.shape().with_size(2, channels));
    const auto source = picture.pixels.values<uint8_t>();
    uint8_t* out = pixels.mutable_values<uint8_t>().data();
    for (size_t pixel = 0; pixel < source.size(); pixel += samples) {
      Rgba colour = expand(&source[pixel], samples);
      if (channels != 4 && colour[3] != 255) blend(colour, options.background);
      if (channels == 1) colour[0] = luma(colour);
      for (int64_t channel = 0; channel < channels; ++channel) {
        *out++ = static_cast<uint8_t>(colour[channel]);
      }
    }
    picture.pixels = pixels;
  }
  return upright_planes(picture).contiguous();
}

bool is_channel_count(int64_t count) { return count == 1 || count == 3 || count == 4; }

}  // namespace

Tensor load_image(const std::filesystem::path& path, const ImageOptions& options) {
  return internal::about_file(path, [&] {
    if (options.channels != 0 && !is_channel_count(options.channels)) {
      throw InvalidArgument("a picture gives 1, 3 or 4 channels, not ", options.channels);
    }
    internal::InputFile file(path);
    const FileKind kind = file.kind();
    if (kind == FileKind::Png) return to_planes(internal::decode_png(file), options);
    if (kind == FileKind::Jpeg) return to_planes(internal::decode_jpeg(file), options);
    if (kind == FileKind::OtherPicture) throw Unsupported("it is ", kind, "; convert it to either");
    throw FormatError("expected a PNG picture or a JPEG picture, but the file is ", kind);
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
